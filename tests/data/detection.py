"""What torchvision computes between a detector's convolutions. `regenerate` stores it."""

from pathlib import Path

import numpy as np

from tests.cases.suppression import grid_boxes

PATH = Path(__file__).parent / "torchvision_detection.npz"
IOU_THRESHOLDS = (0.25, 0.5, 0.7)
MAP_SIZES, STRIDES, SIZES = [(8, 10), (4, 5)], [8, 16], [(20, 32), (45, 64)]
HEAD_STRIDES, HEAD_COUNTS, HEAD_IMAGE_SIZES = {"0": 16, "1": 32}, [25, 15], [(640, 640), (500, 610)]
IMAGE_SIZES = [(64, 80), (50, 61)]


def _inputs():
    """Whole numbers, so that IoUs often tie or equal a threshold."""
    rng = np.random.default_rng(0)
    given = {
        "boxes": grid_boxes(rng, (600,), 12, 9) + np.array([0, 0, 1, 1]),
        "others": grid_boxes(rng, (20,), 12, 9) + np.array([0, 0, 1, 1]),
        "scores": rng.permutation(600) / 600,
        "masks": rng.random((20, 7, 9)),
    }
    for level, size in enumerate(MAP_SIZES):
        given[f"deltas{level}"] = rng.normal(0, 0.4, (2, *size, 24))
        given[f"logits{level}"] = rng.normal(0, 1, (2, *size, 6))
    given |= {
        f"maps{key}": rng.integers(-4, 5, (2, 1, 640 // x, 640 // x))
        for key, x in HEAD_STRIDES.items()
    }
    low = rng.uniform(0, 90, (40, 2))
    given |= {
        "rois": np.c_[low, low + rng.uniform(250, 540, (40, 2))],
        "head": rng.normal(0, 0.2, (49, 15)),
    }
    return {name: np.float32(x) for name, x in given.items()} | {
        "labels": rng.integers(3, size=600)
    }


def _overlaps(ops, boxes, others):
    found = {}
    for mode, prefix in [
        ("iou", ""),
        ("giou", "generalized_"),
        ("diou", "distance_"),
        ("ciou", "complete_"),
    ]:
        moving = boxes[:40].clone().requires_grad_()
        overlaps = getattr(ops, f"{prefix}box_iou")(moving, others)
        overlaps.sum().backward()
        found |= {mode: overlaps.detach(), f"{mode}_gradient": moving.grad}
    return found


def _proposals(torch, given):
    from torchvision.models.detection import image_list, rpn

    generator = rpn.AnchorGenerator(SIZES, [(0.5, 1, 2)] * 2)
    images = image_list.ImageList(torch.zeros(2, 1, *IMAGE_SIZES[0]), IMAGE_SIZES)

    def head(_):
        return [
            [given[f"{name}{level}"].permute(0, 3, 1, 2) for level in (0, 1)]
            for name in ("logits", "deltas")
        ]

    network = rpn.RegionProposalNetwork(
        generator, head, 0.7, 0.3, 256, 0.5, {"testing": 150}, {"testing": 100}, 0.7, 0.6
    ).eval()
    network.min_size = 9
    maps = {str(level): torch.zeros(2, 1, *size) for level, size in enumerate(MAP_SIZES)}
    found = {f"proposals{image}": x for image, x in enumerate(network(images, maps)[0])}
    return found | {"anchors": generator(images, list(maps.values()))[0]}


def _roi_heads(torch, given):
    from torchvision.models.detection.roi_heads import RoIHeads
    from torchvision.ops import MultiScaleRoIAlign

    def predict(flat):
        return (flat @ given["head"]).split([3, 12], 1)

    pooler = MultiScaleRoIAlign(list(HEAD_STRIDES), 7, 2)
    training = 0.5, 0.5, 512, 0.25, None
    heads = RoIHeads(pooler, torch.nn.Flatten(), predict, *training, 0.05, 0.5, 100).eval()
    features = {key: given[f"maps{key}"] for key in HEAD_STRIDES}
    results, _ = heads(features, list(given["rois"].split(HEAD_COUNTS)), HEAD_IMAGE_SIZES)
    return {f"head_{key}{i}": x for i, own in enumerate(results) for key, x in own.items()}


def store():
    import torch
    from torchvision import __version__, ops
    from torchvision.models.detection._utils import Matcher

    from harness.peers.detectron2 import sample

    given = {name: torch.from_numpy(array) for name, array in _inputs().items()}
    boxes, others, scores = given["boxes"], given["others"], given["scores"]
    found = _overlaps(ops, boxes, others) | _proposals(torch, given) | _roi_heads(torch, given)
    for threshold in IOU_THRESHOLDS:
        found[f"nms_{threshold}"] = ops.nms(boxes, scores, threshold)
        # Its shift of each label's boxes is too short for negative coordinates.
        found[f"batched_{threshold}"] = ops.batched_nms(
            boxes + 3, scores, given["labels"], threshold
        )
    for keep_best in (False, True):
        found[f"matches_{keep_best}"] = Matcher(0.5, 0.25, keep_best)(ops.box_iou(others, boxes))
    found["planes"] = sample(given["masks"], others * 1.3, slice(0, 21), slice(0, 25))
    np.savez_compressed(
        PATH, version=__version__, **{k: x.numpy() for k, x in (given | found).items()}
    )
