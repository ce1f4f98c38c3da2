import numpy as np

FORMATS = ["xyxy", "yxyx", "xywh", "center_xywh", "center_yxhw"]
ALL_FORMATS = FORMATS + [f"rel_{name}" for name in FORMATS]
ROTATED_FORMATS = [f"center_xywhr_{x}" for x in ("deg_ccw", "rad_cw", "deg_cw", "rad_ccw")]
VOLUME_FORMATS = ["xyzxyz", "zyxzyx"]


def from_xyxy(boxes, box_format, height=1, width=1):
    """Rotated boxes and volumes come in the first of their formats."""
    if box_format in ROTATED_FORMATS:
        unit = (1 if "deg" in box_format else np.pi / 180) * (1 if "ccw" in box_format else -1)
        return boxes * [1, 1, 1, 1, unit]
    if box_format in VOLUME_FORMATS:
        return boxes[..., [2, 1, 0, 5, 4, 3]] if box_format == "zyxzyx" else boxes
    if box_format.startswith("rel_"):
        boxes = boxes / [width, height, width, height]
    x1, y1, x2, y2 = np.moveaxis(boxes, -1, 0)
    columns = {
        "xyxy": (x1, y1, x2, y2),
        "yxyx": (y1, x1, y2, x2),
        "xywh": (x1, y1, x2 - x1, y2 - y1),
        "center_xywh": ((x1 + x2) / 2, (y1 + y2) / 2, x2 - x1, y2 - y1),
        "center_yxhw": ((y1 + y2) / 2, (x1 + x2) / 2, y2 - y1, x2 - x1),
    }
    return np.stack(columns[box_format.removeprefix("rel_")], axis=-1)


def assign_level(box, strides, canonical_size=224, canonical_stride=16):
    axes = len(box) // 2
    size = np.prod(box[2:4] if len(box) == 5 else box[axes:] - box[:axes])
    ideal = canonical_stride * (np.sqrt, np.cbrt)[axes - 2](max(size, 0)) / canonical_size
    return list(strides).index(max((s for s in strides if s <= ideal), default=min(strides)))
