import numpy as np

FORMATS = ["xyxy", "yxyx", "xywh", "center_xywh", "center_yxhw"]
ALL_FORMATS = FORMATS + [f"rel_{name}" for name in FORMATS]


def from_xyxy(boxes, box_format, height=1, width=1):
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
    area = (box[2] - box[0]) * (box[3] - box[1])
    ideal = canonical_stride * np.sqrt(max(area, 0)) / canonical_size
    return list(strides).index(max((s for s in strides if s <= ideal), default=min(strides)))
