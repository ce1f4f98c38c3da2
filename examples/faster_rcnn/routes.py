"""Writes a trained model in each format, and runs it in each runtime."""

import contextlib
import statistics
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import keras
import numpy as np
import tensorflow as tf

import tf_roi
from examples.faster_rcnn import data, evaluation
from examples.faster_rcnn.labels import Example, load_image
from examples.faster_rcnn.model import Found, MaskRCNN, at_size_of

_CALIBRATION_IMAGES = 32


class Route(NamedTuple):
    name: str
    path: Path | None
    run: Callable[[np.ndarray], Found]  # As the model's `call`, on one image.


def write_saved_model(model: MaskRCNN, folder: Path) -> None:
    archive = keras.export.ExportArchive()
    archive.track(model)
    archive.add_endpoint(
        "detect", model.detect, [tf.TensorSpec([None, None, 3], tf.uint8, "image")]
    )
    archive.add_endpoint("serve", model.call, [tf.TensorSpec([None, None, None, 3], name="images")])
    archive.write_out(str(folder), verbose=False)


def on_canvas(model: MaskRCNN, example: Example, canvas: tuple[int, int]) -> np.ndarray:
    resized = data.resize(load_image(example.image), model.long_side)
    return tf.image.pad_to_bounding_box(resized, 0, 0, *canvas).numpy()[None]


def every_route(
    model: MaskRCNN, folder: Path, canvas: tuple[int, int], typical: Sequence[Example]
) -> Iterator[Route]:
    """The first is the model itself. `typical` images set the ranges of int8."""
    import onnxruntime
    import openvino
    from ai_edge_litert.interpreter import Interpreter

    yield Route("The trained model", None, tf.function(model))

    model.save(path := folder / "model.keras")
    yield Route("`.keras`", path, tf.function(keras.saving.load_model(path)))

    for name, path, context in (
        ("SavedModel", folder / "saved_model", contextlib.nullcontext()),
        ("SavedModel in stock ops", folder / "portable_model", tf_roi.portable()),
    ):
        with context:
            write_saved_model(model, path)
        loaded = tf.saved_model.load(path)
        yield Route(name, path, loaded.serve)

    signature = [tf.TensorSpec([1, *canvas, 3], name="images")]
    tf_roi.onnx.export(model, path := folder / "model.onnx", signature)
    runtime = onnxruntime.InferenceSession(path, providers=["CPUExecutionProvider"])
    names = [output.name for output in runtime.get_outputs()]
    yield Route(
        "ONNX Runtime",
        path,
        lambda x: dict(zip(names, runtime.run(None, {"images": x}), strict=True)),
    )
    compiled = openvino.Core().compile_model(path, "CPU", {"INFERENCE_PRECISION_HINT": "f32"})
    yield Route("OpenVINO", path, lambda x: dict(zip(names, compiled(x).values(), strict=True)))

    def in_litert(path: Path) -> Callable[[np.ndarray], Found]:
        run = Interpreter(str(path), num_threads=2).get_signature_runner()
        return lambda images: run(images=images)

    tf_roi.litert.export(model, path := folder / "model.tflite", signature)
    yield Route("LiteRT", path, in_litert(path))

    spread = typical[:: max(len(typical) // _CALIBRATION_IMAGES, 1)]
    tf_roi.litert.export(
        model,
        path := folder / "model_int8.tflite",
        signature,
        quantize="int8",
        representative_dataset=[[on_canvas(model, example, canvas)] for example in spread],
    )
    yield Route("LiteRT, int8", path, in_litert(path))


def print_table(
    model: MaskRCNN, folder: Path, train: list[Example], test: list[Example], classes: list[str]
) -> None:
    canvas = data.canvas_for(train + test, model.long_side, model.coarsest_stride)
    kinds = evaluation.KINDS if model.mask_head else evaluation.KINDS[:1]
    print("| Route |", *(f"{title}AP50 |" for title, _ in kinds), "ms for an image | MB |")
    print("|---|" + "--:|" * (2 + len(kinds)))
    for route in every_route(model, folder, canvas, train):
        found, seconds = [], []
        for example in test:
            images, start = on_canvas(model, example, canvas), time.perf_counter()
            padded = route.run(images)
            seconds.append(time.perf_counter() - start)
            resized = data.resized_size(example.size, model.long_side)
            found.append(evaluation.compact(at_size_of(padded, resized, tf.constant(example.size))))
        scores = (evaluation.score(test, found, classes, of).result() for _, of in kinds)
        files = [route.path, *route.path.rglob("*")] if route.path else []
        size = sum(file.stat().st_size for file in files if file.is_file())
        print(
            f"| {route.name} |",
            *(f"{own['AP50']:.3f} |" for own in scores),
            f"{statistics.median(seconds) * 1e3:.0f} |",
            f"{size / 1e6:.1f} |" if size else "|",
            flush=True,
        )
