"""Stores Detectron2's results on rotated boxes: `python -m tests.data.rotated_peer`.

Run it in an environment with conda-forge's `detectron2`.
"""

from pathlib import Path

import numpy as np

from tests.cases.rotated import random_boxes

PATH = Path(__file__).parent / "detectron2.npz"
RATIOS = (0, 2)


def store():
    import torch
    from detectron2 import __version__, layers
    from detectron2.modeling.box_regression import Box2BoxTransformRotated

    rng = np.random.default_rng(0)
    rois = torch.tensor(
        np.column_stack([rng.integers(2, size=40), random_boxes(rng, (40,), 30)])
    ).float()
    maps = torch.tensor(rng.standard_normal((2, 2, 13, 15), np.float32), requires_grad=True)
    scores, boxes = torch.tensor(rng.random(40, np.float32)), rois[:, 1:].contiguous()
    found = {
        "rois": rois,
        "maps": maps,
        "scores": scores,
        "kept": layers.nms_rotated(boxes, scores, 0.2),
    }
    found["deltas"] = Box2BoxTransformRotated([1] * 5).get_deltas(boxes.flip(0), boxes)
    for ratio in RATIOS:
        crops = found[f"crops{ratio}"] = layers.ROIAlignRotated((4, 3), 0.5, ratio)(maps, rois)
        [found[f"gradient{ratio}"]] = torch.autograd.grad(crops, maps, crops)
    np.savez_compressed(
        PATH, version=__version__, **{k: x.detach().numpy() for k, x in found.items()}
    )


if __name__ == "__main__":
    store()
