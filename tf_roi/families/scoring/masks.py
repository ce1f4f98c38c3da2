"""Turns every form of a batch's masks into COCO's text, which is what the kernel compares."""

from typing import Any, NamedTuple

import numpy as np

from tf_roi.families.paste import encoding
from tf_roi.families.paste.settings import paste_attributes
from tf_roi.families.scoring.objects import Objects


class Encoded(NamedTuple):
    text: np.ndarray
    lengths: np.ndarray  # [B, N]
    sizes: np.ndarray  # [B, 2]: each image's height and width, or zeros if no mask shows them.


def encode_both(found: Objects, truth: Objects, box_format: str) -> list[Encoded]:
    if isinstance(truth.masks, np.ndarray):
        size = truth.masks.shape[2:]
        if 0 in size:
            raise ValueError(f"y_true's masks have the size {size}, but must have the image's")
    elif isinstance(found.masks, np.ndarray):
        raise ValueError(
            "y_true's masks are run lengths, so y_pred's must be too. Use tf_roi.encode_masks"
        )
    both = [
        _from_array(own, size, box_format) if isinstance(own.masks, np.ndarray) else _joined(own)
        for own in (found, truth)
    ]
    for image, sizes in enumerate(zip(*(own.sizes.tolist() for own in both), strict=True)):
        if all(map(any, sizes)) and sizes[0] != sizes[1]:
            raise ValueError(
                f"y_pred's masks[{image}] have the size {sizes[0]}, but y_true's have {sizes[1]}"
            )
    return both


def _from_array(objects: Objects, size: tuple[int, ...], box_format: str) -> Encoded:
    is_real = objects.labels >= 0
    masks = objects.masks[is_real]
    if masks.shape[1:] == size:
        texts = encoding.encode_bitmaps(masks)
    else:
        is_finite = np.isfinite(objects.boxes).all(2)
        objects.require(is_finite | ~is_real, "boxes", objects.boxes, "finite")
        masks = masks.astype(np.float32) if masks.dtype == bool else masks
        attributes = paste_attributes(box_format, threshold=0.5)
        texts = encoding.encode_pasted(masks, objects.boxes[is_real], size, attributes)
    lengths = np.zeros(is_real.shape, np.int64)
    lengths[is_real] = texts.lengths
    return Encoded(texts.text, lengths, np.tile(size, (len(lengths), 1)))


def _joined(objects: Objects) -> Encoded:
    """From a list of COCO's dicts for each image, which may end before the padding."""
    (images, rows), name = objects.labels.shape, f"{objects.name}'s masks"
    if len(objects.masks) != images:
        raise ValueError(f"{name} are for {len(objects.masks)} images, but its labels for {images}")
    lengths, sizes = np.zeros((images, rows), np.int64), np.zeros((images, 2), np.int64)
    texts: list[bytes] = []
    for image, masks in enumerate(objects.masks):
        if len(masks) > rows or (objects.labels[image, len(masks) :] >= 0).any():
            raise ValueError(f"{name}[{image}] has {len(masks)}, but must have one for each label")
        own, sizes[image] = _texts_of(f"{name}[{image}]", masks)
        lengths[image, : len(own)] = list(map(len, own))
        texts += own
    return Encoded(np.frombuffer(b"".join(texts), np.uint8), lengths, sizes)


def _texts_of(name: str, masks: Any) -> tuple[list[bytes], Any]:
    """Those of one image, and its size."""
    try:
        counts = [mask["counts"] for mask in masks]
        [(height, width)] = {tuple(mask["size"]) for mask in masks} or [(0, 0)]
        return [x if type(x) is bytes else x.encode() for x in counts], (int(height), int(width))
    except (LookupError, TypeError, ValueError, AttributeError):
        raise ValueError(
            f"{name} must be dicts with one 'size' of [H, W], and with 'counts' that are text, as "
            "tf_roi.encode_masks and pycocotools write them"
        ) from None
