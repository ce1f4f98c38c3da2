"""Masks as COCO's run lengths. It runs on the host, and eagerly."""

import itertools
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import tensorflow as tf

from tf_roi._library import raw_ops
from tf_roi.core import arguments, checks, forms, padded
from tf_roi.core.arguments import TensorLike
from tf_roi.core.checks import IntOrPair
from tf_roi.families.paste.functions import ragged_rows
from tf_roi.families.paste.settings import MAX_IMAGE_SIDE, paste_attributes

_USUAL_LENGTH = 4096  # Enough for a smooth mask that is over a thousand pixels wide.


class Texts(NamedTuple):
    """Encoded masks, one after the other."""

    text: np.ndarray
    lengths: np.ndarray


def _with_enough_room(encode: Callable[[int], Any], masks: int) -> Texts:
    """An op must know the size of its result beforehand. So it may have to run twice."""
    text, lengths = map(np.asarray, encode(masks * _USUAL_LENGTH))
    needed = int(lengths.sum())
    return Texts(text[:needed] if needed <= len(text) else np.asarray(encode(needed)[0]), lengths)


def encode_bitmaps(bitmaps: np.ndarray) -> Texts:
    """Of [K, H, W]. A probability is set from a half on."""
    if bitmaps.dtype not in (np.uint8, np.bool_):
        bitmaps = bitmaps >= 0.5
    tensor = tf.constant(bitmaps.view(np.uint8))
    return _with_enough_room(
        lambda room: forms.call_native(raw_ops.tf_roi_encode_bitmaps, [room], tensor), len(bitmaps)
    )


def encode_pasted(
    masks: TensorLike,
    boxes: TensorLike,
    image_size: tuple[int, ...],
    attributes: dict[str, Any],
    boxes_per_image: TensorLike | None = None,
) -> Texts:
    real = arguments.real_type(masks)
    boxes, counts = padded.with_counts("boxes", boxes, boxes_per_image, real, 4)
    masks = arguments.as_real("masks", masks, real)

    def encode(room: int) -> Any:
        sizes = [room, *image_size]
        return forms.call_native(
            raw_ops.tf_roi_encode_masks, sizes, masks, boxes, counts, **attributes
        )

    return _with_enough_room(encode, boxes.shape[:-1].num_elements())


def encode_masks(
    masks: TensorLike,
    boxes: TensorLike,
    image_size: IntOrPair | TensorLike,
    *,
    box_format: str,
    boxes_per_image: TensorLike | None = None,
    threshold: float = 0.5,
) -> list[Any]:
    """Gives pycocotools' encoding of each plane that `paste_masks` would give.

    It makes no plane, so its time and memory follow the boxes and not the image. It is eager only.

    Args:
        masks: Probabilities `[N, h, w]` or `[B, N, h, w]`. Ragged if the boxes are.
        boxes: `[N, 4]` or `[B, N, 4]`, one for each mask.
        image_size: `(H, W)`, or one integer for both, at most 65,536.
        box_format: An upright one. Relative boxes are fractions of the image.
        boxes_per_image: `[B]`, the rows before the padding, which is left out of the result.
        threshold: A pixel is set from this probability on.

    Returns:
        A list with a dict for each mask, or for a batch one such list for each image. A dict has
        the `"size"` as `[H, W]`, and the `"counts"` as bytes. To write them as JSON, pass
        `default=bytes.decode` to `json.dump`.

    Example:

    >>> tf_roi.encode_masks([[[0.9]]], [[1, 0, 3, 1]], (2, 4), box_format="xyxy")
    [{'size': [2, 4], 'counts': b'21102'}]
    """
    if not tf.executing_eagerly():
        raise ValueError(
            "encode_masks returns Python lists, so it cannot be traced. Call it on the results of "
            "the model or the tf.function"
        )
    attributes = paste_attributes(box_format, checks.check_number("threshold", threshold, 0, 1))
    image_size = tf.nest.map_structure(
        lambda side: side.numpy().tolist() if arguments.is_tensor(side) else side, image_size
    )
    size = checks.check_sides("image_size", image_size, 1, MAX_IMAGE_SIDE)
    boxes = padded.without_labels("boxes", boxes, arguments.real_type(masks), 4)
    row_splits = None
    if isinstance(boxes, tf.RaggedTensor):
        row_splits = boxes.row_splits.numpy()
        masks, boxes = ragged_rows(masks, boxes, boxes_per_image)

    texts = encode_pasted(masks, boxes, size, attributes, boxes_per_image)
    text, ends = texts.text.tobytes(), np.cumsum(texts.lengths).tolist()
    found = [
        {"size": list(size), "counts": text[begin:end]}
        for begin, end in itertools.pairwise([0, *ends])
    ]
    if row_splits is not None:
        return [found[begin:end] for begin, end in itertools.pairwise(row_splits)]
    nested = np.array(found, object).reshape(texts.lengths.shape).tolist()
    if boxes_per_image is None:
        return nested
    return [own[:count] for own, count in zip(nested, np.asarray(boxes_per_image), strict=True)]
