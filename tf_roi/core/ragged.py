"""Turns ragged arguments into the flat rows that the ops take."""

import tensorflow as tf


def box_rows(name: str, boxes: tf.RaggedTensor, columns: int) -> tf.Tensor:
    """Returns the [K, columns] rows of ragged [B, None, columns] boxes."""
    if not boxes.shape.is_compatible_with([None, None, columns]):
        raise ValueError(
            f"{name} has shape {boxes.shape}, but must be [B, None, {columns}] when ragged"
        )
    rows = boxes.values
    if not isinstance(rows, tf.RaggedTensor):
        return tf.ensure_shape(rows, [None, columns])
    # tf.ragged.constant makes the last dimension ragged too.
    message = f"each row of ragged {name} must have {columns} numbers"
    check = tf.debugging.assert_equal(tf.cast(rows.row_lengths(), tf.int32), columns, message)
    with tf.control_dependencies([check]):
        return tf.reshape(rows.values, [-1, columns])


def flat_rows(name: str, rows: tf.RaggedTensor, columns: int) -> tf.Tensor:
    """Likewise, but also of [B, None, ..., columns]."""
    has_inner_dimensions = rows.ragged_rank == 1 and (rows.shape.rank or 0) > 3
    return rows.values if has_inner_dimensions else box_rows(name, rows, columns)


def values_like(name: str, other: tf.RaggedTensor, boxes: tf.RaggedTensor) -> tf.Tensor:
    """Returns the rows of `other`, which must be divided among the images as those of `boxes`."""
    if not isinstance(other, tf.RaggedTensor):
        raise TypeError(f"the boxes are ragged, so {name} must be too")
    splits = tf.cast(other.row_splits, boxes.row_splits.dtype)
    message = f"ragged {name} must have one entry for each box"
    with tf.control_dependencies([tf.debugging.assert_equal(splits, boxes.row_splits, message)]):
        return tf.identity(other.values)


def broadcast(name: str, dense: tf.Tensor, rows: tf.RaggedTensor) -> tf.Tensor:
    """Returns [K, ...]: each row's part of `dense`, which is [B or 1, N or 1, ...]."""
    index_type = rows.row_splits.dtype
    images, length = tf.unstack(tf.shape(dense, index_type)[:2], 2)
    fits = ((images == 1) | (images == rows.nrows())) & (
        (length == 1) | tf.reduce_all(rows.row_lengths() == length)
    )
    message = f"dense {name} must broadcast against the ragged rows. Its leading sizes, and theirs:"
    with tf.control_dependencies([tf.Assert(fits, [message, images, length, rows.row_lengths()])]):
        image = tf.identity(rows.value_rowids())
    place = tf.range(tf.size(image, index_type)) - tf.gather(rows.row_starts(), image)
    return tf.gather_nd(dense, tf.stack([image % images, place % length], axis=1))
