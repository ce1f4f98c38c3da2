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

from tests.cases.regions import boxes_over_borders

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


def _torchvision(operator, settings, inputs):
    import torch
    import torchvision

    given = {name: torch.from_numpy(array) for name, array in inputs.items()}
    features = given["features"].requires_grad_()
    boxes = list(given["boxes"].split(inputs["counts"].tolist()))
    result = getattr(torchvision.ops, operator)(features, boxes, **settings)
    result.backward(given["upstream"])
    return {"result": result.detach().numpy(), "gradient": features.grad.numpy()}


def _paddle(operator, settings, inputs):
    import paddle

    if settings.get("aligned"):
        # Its backward widens a box to one pixel although its forward does not, so such boxes are
        # compared forward only.
        sides = (inputs["boxes"][:, 2:] - inputs["boxes"][:, :2]) * settings["spatial_scale"]
        inputs["upstream"][sides.min(axis=1) < 1] = 0
    given = {name: paddle.to_tensor(array) for name, array in inputs.items()}
    features = given["features"]
    features.stop_gradient = False
    function = getattr(paddle.vision.ops, operator)
    result = function(features, given["boxes"], given["counts"], **settings)
    result.backward(given["upstream"])
    return {"result": result.numpy(), "gradient": features.grad.numpy()}


def _store(peer):
    compute = {"torchvision": _torchvision, "paddle": _paddle}[peer]
    arrays, index = {}, []
    for operator, settings, inputs in _problems():
        if outputs := compute(operator, settings, inputs):
            arrays |= {f"{len(index)}.{name}": array for name, array in (inputs | outputs).items()}
            index.append([operator, settings])
    version = sys.modules[peer].__version__
    np.savez_compressed(FOLDER / f"{peer}.npz", index=json.dumps(index), version=version, **arrays)


def load(operator):
    """Returns a (peer, settings, arrays) for each stored problem of an operator."""
    found = []
    for peer in ("torchvision", "paddle"):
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
    else:
        from benchmarks.environments import PADDLE, TORCHVISION

        for name, peer in (("torchvision", TORCHVISION), ("paddle", PADDLE)):
            subprocess.run([peer.python(), "-m", "tests.data.regenerate", name], check=True)
