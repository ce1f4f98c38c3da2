"""Trains Faster R-CNN on a Pascal VOC folder, exports it, and scores the exported model."""

import argparse
import statistics
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import tensorflow as tf

from examples.faster_rcnn import backbone, data, evaluation, training, voc

_PICTURES = 8


def _parse(arguments: Sequence[str] | None) -> argparse.Namespace:
    def positive(text: str) -> int:
        if int(text) < 1:
            raise ValueError(text)
        return int(text)

    parser = argparse.ArgumentParser(
        "python -m examples.faster_rcnn",
        description=__doc__,
        formatter_class=argparse.ArgumentDefaultsHelpFormatter,
    )
    add = parser.add_argument
    add(
        "data",
        type=lambda text: Path(text).resolve(),
        help="holds Annotations, JPEGImages and ImageSets",
    )
    add("--output", type=Path, default=Path("output/detector"), help="for all that it writes")
    add("--train-split", default="trainval", help="a list in ImageSets/Main")
    add("--test-split", default="test", help="likewise")
    add("--epochs", type=positive, default=6, help="passes over the images")
    add("--long-side", type=positive, default=320, help="what images are resized to")
    add("--seed", type=int, default=0, help="one seed gives the same weights every time")
    add(
        "--pooler",
        choices=["native", "stock"],
        default="native",
        help="RoIAlign's kernels, or stock ops",
    )
    add("--weights", default=backbone.PRETRAINED, help="a repository, a .safetensors file, or none")
    return parser.parse_args(arguments)


def _read(folder: Path, split: str) -> list[voc.Example]:
    try:
        examples = voc.read_split(folder, split)
    except voc.DataError as error:
        raise SystemExit(str(error)) from None
    boxes, skipped = sum(len(e.boxes) for e in examples), sum(e.skipped for e in examples)
    print(f"{split}: {len(examples)} images, {boxes} boxes, {skipped} skipped for having no area.")
    if mended := sum(e.mended for e in examples):
        print(f"{split}: {mended} boxes mended, whose corners were swapped.")
    if all(difficult for example in examples for difficult in example.difficult):
        raise SystemExit(f"the split {split} of {folder} has no objects to learn or to score")
    return examples


def main(arguments: Sequence[str] | None = None) -> None:
    options = _parse(arguments)
    train, test = (
        _read(options.data, split) for split in (options.train_split, options.test_split)
    )
    classes = sorted({name for example in train + test for name in example.names})
    options.output.mkdir(parents=True, exist_ok=True)
    model = training.train(train, classes, options)

    model.export_detector(options.output / "saved_model")
    reloaded = tf.saved_model.load(options.output / "saved_model")
    detect = tf.function(model.detect, input_signature=[tf.TensorSpec([None, None, 3], tf.uint8)])
    found = []
    for example in test:
        image = data.load_image(str(example.image))
        found.append({key: value.numpy() for key, value in reloaded.detect(image).items()})
        for key, value in detect(image).items():
            np.testing.assert_allclose(found[-1][key], value, atol=1e-3)
    print(f"{options.output / 'saved_model'} gives the trained model's detections.")

    for example, own in zip(test[:_PICTURES], found, strict=False):
        evaluation.draw(example, own, classes, options.output / f"{example.image.stem}.jpg")
    precisions = evaluation.average_precisions(test, found, classes)
    print(", ".join(f"{name} {value:.3f}" for name, value in precisions.items()))
    print(f"AP50 {statistics.mean(precisions.values()):.3f}")


if __name__ == "__main__":
    main()
