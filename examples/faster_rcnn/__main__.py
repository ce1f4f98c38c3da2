"""Trains Mask R-CNN on a COCO or Pascal VOC folder, exports it, and scores the exported model."""

import argparse
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import tensorflow as tf

from examples.faster_rcnn import backbone, coco, data, evaluation, routes, training, voc
from examples.faster_rcnn.labels import DataError, Example, load_image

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
        help="a COCO or Pascal VOC folder",
    )
    add("--output", type=Path, default=Path("output/detector"), help="for all that it writes")
    add("--train-split", help="None is train for COCO, and trainval for VOC")
    add("--test-split", default="test", help="the images to score on")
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
    add("--jit-compile", action="store_true", help="compile the training step with XLA")
    add(
        "--precision",
        choices=["float32", "mixed_bfloat16", "mixed_float16"],
        default="float32",
        help="of the training",
    )
    add("--routes", action="store_true", help="also export to every format, and score each")
    options = parser.parse_args(arguments)
    if options.train_split is None:
        options.train_split = "train" if coco.is_folder(options.data) else "trainval"
    return options


def _read(folder: Path, split: str) -> list[Example]:
    try:
        examples = (coco if coco.is_folder(folder) else voc).read_split(folder, split)
    except DataError as error:
        raise SystemExit(str(error)) from None
    boxes, skipped = sum(len(e.learnt) for e in examples), sum(e.skipped for e in examples)
    print(f"{split}: {len(examples)} images, {boxes} boxes, {skipped} skipped for having no area.")
    if mended := sum(e.mended for e in examples):
        print(f"{split}: {mended} boxes mended, whose corners were swapped.")
    if crowds := sum(len(e.objects) - len(e.learnt) for e in examples):
        print(
            f"{split}: {crowds} crowds left out, which are neither learnt nor scored. CVAT gives "
            "its brush masks iscrowd 1; set that to 0 to learn them."
        )
    if all(found.is_difficult for example in examples for found in example.learnt):
        raise SystemExit(f"the split {split} of {folder} has no objects to learn or to score")
    return examples


def main(arguments: Sequence[str] | None = None) -> None:
    options = _parse(arguments)
    train, test = (
        _read(options.data, split) for split in (options.train_split, options.test_split)
    )
    classes = sorted({found.name for example in train + test for found in example.objects})
    options.output.mkdir(parents=True, exist_ok=True)
    model = training.train(train, classes, options)

    if options.routes:
        routes.print_table(model, options.output, train, test, classes)
    else:
        model.save(options.output / "model.keras")
        routes.write_saved_model(model, options.output / "saved_model")
    reloaded = tf.saved_model.load(options.output / "saved_model")
    detect = tf.function(model.detect, input_signature=[tf.TensorSpec([None, None, 3], tf.uint8)])
    found = []
    for example in test:
        image = load_image(example.image)
        found.append(evaluation.compact(reloaded.detect(image)))
        own = detect(image)
        for key in ("boxes", "scores", "labels"):
            np.testing.assert_allclose(np.ravel(found[-1][key]), np.ravel(own[key]), atol=1e-3)
    print(f"{options.output / 'saved_model'} gives the trained model's detections.")

    for example, own in zip(test[:_PICTURES], found, strict=False):
        evaluation.draw(example, own, classes, options.output / f"{example.image.stem}.jpg")
    for title, of in evaluation.KINDS[: 1 + (data.has_masks(train) and data.has_masks(test))]:
        metric = evaluation.score(test, found, classes, of)
        by_class = metric.result_by_class().items()
        print(", ".join(f"{classes[label - 1]} {own['AP50']:.3f}" for label, own in by_class))
        for name in ("AP", "AP50"):
            print(f"{title}{name} {metric.result()[name]:.3f}")


if __name__ == "__main__":
    main()
