"""Stores what other libraries compute: `python -m tests.data.regenerate`.

Each runs in the benchmark's environment for it. The files hold the inputs too, so the tests do not
depend on NumPy's random streams.
"""

import itertools
import json
import subprocess
import sys
from pathlib import Path

import numpy as np

from tests.cases.box_coder import random_boxes
from tests.cases.regions import boxes_over_borders
from tests.data import detection, sampling

FOLDER = Path(__file__).parent


def _region_inputs(rng, size):
    """Channels first, with xyxy boxes in pixels of twice the map's size."""
    boxes = boxes_over_borders(rng, 12, 18, 26).reshape(-1, 2, 2)
    return {
        "features": rng.standard_normal((2, 3, 9, 13), np.float32),
        "boxes": np.float32(np.sort(boxes, axis=1).reshape(-1, 4)),
        "counts": np.int32([5, 7]),
        "upstream": rng.standard_normal((12, 3, *size), np.float32),
    }


def _problems():
    """Yields (operator, settings, inputs)."""
    rng = np.random.default_rng(0)
    for ratio, aligned in itertools.product((-1, 1, 2), (True, False)):
        settings = {"output_size": (3, 4), "spatial_scale": 0.5}
        yield (
            "roi_align",
            settings | {"sampling_ratio": ratio, "aligned": aligned},
            _region_inputs(rng, (3, 4)),
        )
    for size in [(3, 4), (7, 7)]:
        inputs = _region_inputs(rng, size)
        inputs["boxes"][:4] = [[5, 1, 15, 9], [-3, -5, 7, 11], [1, 1, 113, 113], [9, 9, 3, 3]]
        yield "roi_pool", {"output_size": size, "spatial_scale": 0.5}, inputs
    for offset in (0, 1):
        inputs = {"boxes": random_boxes(rng, (5,)), "anchors": random_boxes(rng, (7,))}
        inputs["deltas"] = rng.standard_normal((5, 7, 4)) * [1, 1, 10, 1]
        settings = {"variance": (0.1, 0.125, 0.2, 0.25), "pixel_offset": offset}
        yield "box_coder", settings, {name: np.float32(array) for name, array in inputs.items()}
    for size, strides, padding in [
        ((2, 2), (2, 2), 0),
        ((3, 2), (2, 1), (1, 0)),
        ((2, 2), (2, 2), 1),
    ]:
        for ceil_mode in (False, True):
            settings = {
                "pool_size": size,
                "strides": strides,
                "padding": padding,
                "ceil_mode": ceil_mode,
            }
            yield "max_pool", settings, {"features": np.float32(rng.integers(-9, 9, (2, 3, 7, 10)))}
    for sides, size, strides in [((11,), (3,), (2,)), ((5, 6, 7), (2, 3, 2), (2, 2, 1))]:
        for ceil_mode in (False, True):
            settings = {"pool_size": size, "strides": strides, "padding": (1,) * len(size)}
            features = np.float32(rng.integers(-9, 9, (2, 3, *sides)))
            yield "max_pool", settings | {"ceil_mode": ceil_mode}, {"features": features}
    for operator, own in [
        ("align", {"sampling_ratio": 2}),
        ("align", {"sampling_ratio": -1}),
        ("pool", {}),
    ]:
        inputs = _region_inputs(rng, (3, 2))
        inputs["features"] = rng.standard_normal((2, 18, 9, 13), np.float32)
        # The gradient of its ps_roi_pool reaches the last row and column, which its crops skip.
        inputs["upstream"][(inputs["boxes"][:, 2:] > [23, 15]).any(1) & (operator == "pool")] = 0
        yield f"ps_roi_{operator}", {"output_size": (3, 2), "spatial_scale": 0.5} | own, inputs


def _garden_problems():
    """Sizes that the strides divide and do not, and boxes over every border and on thresholds."""
    rng = np.random.default_rng(1)
    for (height, width), levels, offset in [
        ((512, 640), "345", 0.5),
        ((333, 517), "3456", 0.5),
        ((250, 61), "456", 0.0),
        ((200, 190), "4", 1.0),
    ]:
        boxes = boxes_over_borders(rng, 24, height, width)[:, [1, 0, 3, 2]]
        boxes[:5] = [
            [0, 0, 0, 0],
            [0, 0, height, width],
            [3, 5, 227, 229],
            [1, 1, 113, 113],
            [-7, -9, 441, 439],
        ]
        inputs = {
            "boxes": np.float32(boxes.reshape(2, 12, 4)),
            "upstream": rng.standard_normal((2, 12, 3, 3, 1), np.float32),
        }
        for level in levels:
            sides = (-(-side // 2 ** int(level)) for side in (height, width))
            inputs[f"features{level}"] = rng.standard_normal((2, *sides, 1), np.float32)
        yield "garden", {"levels": list(levels), "output_size": 3, "sample_offset": offset}, inputs


def run_garden(function, settings, arrays):
    """Returns the crops, each level's gradient, and the boxes' gradient."""
    import tensorflow as tf

    features = {level: tf.constant(arrays[f"features{level}"]) for level in settings["levels"]}
    sources = [*features.values(), tf.constant(arrays["boxes"])]
    with tf.GradientTape() as tape:
        tape.watch(sources)
        crops = function(features, sources[-1], settings["output_size"], settings["sample_offset"])
    gradients = tape.gradient(crops, sources, tf.constant(arrays["upstream"]))
    return [np.asarray(tf.convert_to_tensor(x)) for x in (crops, *gradients)]


def check_garden(arrays, *results):
    assert f"result{len(results)}" not in arrays
    for number, result in enumerate(results):
        expected = arrays[f"result{number}"]
        # Far before the map it extrapolates, with weights in the tens that nearly cancel.
        np.testing.assert_allclose(result, expected, 0, 3e-5 * max(np.abs(expected).max(), 1))


def _model_garden(operator, settings, inputs):
    from harness.peers import model_garden

    results = run_garden(model_garden.load(), settings, inputs)
    return {f"result{number}": result for number, result in enumerate(results)}


def _torch_coder(settings, given):
    from torchvision.models.detection._utils import BoxCoder

    if settings["pixel_offset"]:
        return None
    coder = BoxCoder([1 / variance for variance in settings["variance"]])
    anchors = given["anchors"].repeat(5, 1)
    encoded = coder.encode_single(given["boxes"].repeat_interleave(7, 0), anchors)
    decoded = coder.decode_single(given["deltas"].reshape(-1, 4), anchors)
    return {
        "encoded": encoded.reshape(5, 7, 4).numpy(),
        "decoded": decoded.reshape(5, 7, 4).numpy(),
    }


def _torch_max_pool(settings, features):
    from torch.nn import functional

    window = settings["pool_size"], settings["strides"], settings["padding"]
    axes = features.ndim - 2
    values, indices = getattr(functional, f"max_pool{axes}d")(
        features, *window, ceil_mode=settings["ceil_mode"], return_indices=True
    )
    values.backward(values)
    results = {"values": values, "indices": indices, "gradient": features.grad}
    if not settings["ceil_mode"]:
        unpool = getattr(functional, f"max_unpool{axes}d")
        results["unpooled"] = unpool(values, indices, *window, features.shape)
    return {name: tensor.detach().numpy() for name, tensor in results.items()}


def _torchvision(operator, settings, inputs):
    import torch
    import torchvision

    given = {name: torch.from_numpy(array) for name, array in inputs.items()}
    if operator == "box_coder":
        return _torch_coder(settings, given)
    features = given["features"].requires_grad_()
    if operator == "max_pool":
        return _torch_max_pool(settings, features)
    boxes = list(given["boxes"].split(inputs["counts"].tolist()))
    result = getattr(torchvision.ops, operator)(features, boxes, **settings)
    result.backward(given["upstream"])
    return {"result": result.detach().numpy(), "gradient": features.grad.numpy()}


def _paddle_coder(settings, given):
    from paddle.vision.ops import box_coder

    normalized = settings["pixel_offset"] == 0
    shared = given["anchors"], list(settings["variance"])
    results = {"decoded": box_coder(*shared, given["deltas"], "decode_center_size", normalized)}
    if normalized:  # Otherwise its encoding is off by half a pixel, and its decoding no inverse.
        results["encoded"] = box_coder(*shared, given["boxes"], "encode_center_size", normalized)
    return {name: tensor.numpy() for name, tensor in results.items()}


def _paddle(operator, settings, inputs):
    import paddle

    if settings.get("aligned"):
        # Its backward widens a box to one pixel although its forward does not, so such boxes are
        # compared forward only.
        sides = (inputs["boxes"][:, 2:] - inputs["boxes"][:, :2]) * settings["spatial_scale"]
        inputs["upstream"][sides.min(axis=1) < 1] = 0
    given = {name: paddle.to_tensor(array) for name, array in inputs.items()}
    if operator not in ("roi_align", "roi_pool"):
        return _paddle_coder(settings, given) if operator == "box_coder" else None
    features = given["features"]
    features.stop_gradient = False
    function = getattr(paddle.vision.ops, operator)
    result = function(features, given["boxes"], given["counts"], **settings)
    result.backward(given["upstream"])
    return {"result": result.numpy(), "gradient": features.grad.numpy()}


def _store(peer):
    compute = {"torchvision": _torchvision, "paddle": _paddle, "model_garden": _model_garden}[peer]
    arrays, index = {}, []
    for operator, settings, inputs in _garden_problems() if peer == "model_garden" else _problems():
        if outputs := compute(operator, settings, inputs):
            arrays |= {f"{len(index)}.{name}": array for name, array in (inputs | outputs).items()}
            index.append([operator, settings])
    version = sys.modules.get(peer, sys.modules.get(f"harness.peers.{peer}")).__version__
    np.savez_compressed(FOLDER / f"{peer}.npz", index=json.dumps(index), version=version, **arrays)


def load(operator):
    """Returns a (peer, settings, arrays) for each stored problem of an operator."""
    found = []
    for peer in ("torchvision", "paddle", "model_garden"):
        stored = np.load(FOLDER / f"{peer}.npz")
        for number, (name, settings) in enumerate(json.loads(str(stored["index"]))):
            keys = [key for key in stored if key.startswith(f"{number}.")]
            if name == operator:
                found.append((peer, settings, {key.split(".")[1]: stored[key] for key in keys}))
    assert found
    return found


if __name__ == "__main__":
    if sys.argv[1:]:
        _store(sys.argv[1])
        if sys.argv[1] == "torchvision":
            detection.store()
            sampling.store()
    else:
        from harness.peers.environments import PADDLE, TORCHVISION

        transformers = ["-m", "pip", "install", "--quiet", "transformers==5.27.1"]
        subprocess.run([TORCHVISION.python(), *transformers], check=True)
        for name, peer in (("torchvision", TORCHVISION), ("paddle", PADDLE)):
            subprocess.run([peer.python(), "-m", "tests.data.regenerate", name], check=True)
        _store("model_garden")
