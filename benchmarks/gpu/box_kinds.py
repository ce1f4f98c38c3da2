"""Makes the upright boxes of a workload into another kind, with about the same overlaps."""

import numpy as np

FORMATS = {"upright": "xyxy", "rotated": "center_xywhr_deg_cw", "volume": "xyzxyz"}


def convert(boxes: np.ndarray, kind: str) -> np.ndarray:
    """`boxes` are xyxy. Those that lie near each other get similar angles, or depths."""
    low, high = boxes[..., :2], boxes[..., 2:]
    place = (low + high).sum(-1, keepdims=True) / 9
    half_depth = (high - low).mean(-1, keepdims=True) / 2
    parts = {
        "upright": [low, high],
        "rotated": [(low + high) / 2, high - low, place % 180 - 90],
        "volume": [low, place - half_depth, high, place + half_depth],
    }
    return np.concatenate(parts[kind], -1)
