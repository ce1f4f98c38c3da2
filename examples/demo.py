"""Crops regions from a photograph, trains through the layer, and reloads the exported model."""

import argparse
from pathlib import Path

import keras
import numpy as np
import skimage.data
import tensorflow as tf
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle

import tf_roi

# In scikit-image's photograph of the astronaut Eileen Collins (NASA, public domain), as xyxy.
REGIONS = {
    "face": (165, 55, 285, 195),
    "shuttle": (350, 5, 470, 290),
    "helmet": (275, 345, 505, 510),
    "patch": (128, 312, 212, 392),
    "flag": (0, 20, 95, 240),
}
BOXES = np.array(list(REGIONS.values()), np.float32)


def build_model() -> keras.Model:
    """Names the region in each box."""
    images, boxes = keras.Input((None, None, 3)), keras.Input((None, 4))
    features = keras.layers.Conv2D(16, 4, strides=4, activation="relu")(images)
    crops = tf_roi.layers.RoIAlign(5, box_format="xyxy", spatial_scale=1 / 4)(features, boxes)
    logits = keras.layers.Dense(len(REGIONS))(keras.layers.Reshape((-1, 5 * 5 * 16))(crops))
    return keras.Model([images, boxes], logits)


def train(model: keras.Model, photograph: np.ndarray) -> None:
    """On boxes whose edges are moved at random."""
    rng = np.random.default_rng(0)
    labels = rng.integers(len(REGIONS), size=(60, 1, 32))
    boxes = (BOXES[labels] + rng.normal(0, 10, (*labels.shape, 4))).astype(np.float32)
    data = tf.data.Dataset.from_tensor_slices((boxes, labels))
    loss = keras.losses.SparseCategoricalCrossentropy(from_logits=True)
    model.compile(keras.optimizers.Adam(0.003), loss, metrics=["accuracy"])
    model.fit(data.map(lambda b, y: ((photograph, b), y)), epochs=2, shuffle=False, verbose=2)


def draw(photograph: np.ndarray, crops: np.ndarray, names: list[str], path: Path) -> None:
    figure = Figure(figsize=(9, 3.7), layout="constrained")
    cells = [["all", "all", 0, 1, 2], ["all", "all", 3, 4, "."]]
    axes = figure.subplot_mosaic([[str(cell) for cell in row] for row in cells])
    axes["all"].imshow(photograph, extent=(0, photograph.shape[1], photograph.shape[0], 0))
    for i, (x1, y1, x2, y2) in enumerate(BOXES):
        outline = Rectangle((x1, y1), x2 - x1, y2 - y1, fill=False, color=f"C{i}", linewidth=2)
        axes["all"].add_patch(outline)
        axes[str(i)].imshow(crops[i].clip(0, 1))
        axes[str(i)].set_title(names[i], color=f"C{i}")
    for panel in axes.values():
        panel.set_axis_off()
    figure.savefig(path, dpi=90)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="where the model and the picture go")
    folder = parser.parse_args().folder
    folder.mkdir(parents=True, exist_ok=True)
    keras.utils.set_random_seed(0)
    print(tf_roi.build_info())

    photograph = skimage.data.astronaut()[None].astype(np.float32) / 255
    crops = tf_roi.roi_align(photograph, BOXES, 56, box_format="xyxy")

    model = build_model()
    train(model, photograph)
    model.export(folder / "saved_model", verbose=False)
    inputs = [photograph, BOXES[None]]
    reloaded = tf.saved_model.load(folder / "saved_model")
    logits = reloaded.serve(inputs).numpy()
    np.testing.assert_allclose(logits, model(inputs), atol=1e-4)
    names = [list(REGIONS)[best] for best in logits[0].argmax(axis=-1)]
    print("The reloaded model sees:", ", ".join(names))

    draw(photograph[0], crops.numpy(), names, folder / "crops.png")
    print("Wrote", folder / "crops.png")


if __name__ == "__main__":
    main()
