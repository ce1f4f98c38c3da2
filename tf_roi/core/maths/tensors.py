"""Small steps that the stock forms share."""

import functools
import math
import operator
from collections.abc import Callable, Sequence
from typing import Any

import tensorflow as tf

from tf_roi import _tf_private
from tf_roi.core.maths import hidden

MOST_SORTED = 2**15  # By `best_first`, in which its square must fit int32.
_MOST_UNROLLED = 9
Size = Any  # An int where it is known while tracing, else an int32 scalar.


def sizes(tensor: tf.Tensor, rank: int) -> list[Size]:
    known = tensor.shape.with_rank(rank).as_list()
    return [tf.shape(tensor)[axis] if size is None else size for axis, size in enumerate(known)]


def to_channels_last(maps: tf.Tensor, channels_first: bool, axes: int = 2) -> tf.Tensor:
    return tf.transpose(maps, [0, *range(2, axes + 2), 1]) if channels_first else maps


def to_layout(maps: tf.Tensor, channels_first: bool, axes: int = 2) -> tf.Tensor:
    return tf.transpose(maps, [0, axes + 1, *range(1, axes + 1)]) if channels_first else maps


def product(factors: Sequence[Size]) -> Size:
    return functools.reduce(operator.mul, factors) if factors else 1


def smaller(size: Size, most: int) -> Size:
    return min(size, most) if isinstance(size, int) else tf.minimum(size, most)


def larger(size: Size, least: int) -> Size:
    return max(size, least) if isinstance(size, int) else tf.maximum(size, least)


def sides_in(size: tf.Tensor, axes: int = 2) -> list[Size]:
    """The numbers of an op's shape input."""
    known = tf.get_static_value(size)
    return tf.unstack(tf.cast(size, tf.int32), axes) if known is None else known.tolist()


def unravel(number: Any, counts: Sequence[Size]) -> list[Any]:
    """The places along axes of these lengths that a row-major number stands for."""
    places: list[Any] = []
    for count in reversed(counts[1:]):
        count = larger(count, 1)
        number, places = number // count, [number % count, *places]
    return [number, *places]


def bin_numbers(counts: Sequence[Size]) -> list[tf.Tensor]:
    """Each axis's number of every bin, in int32 that broadcasts to [K, rows, columns, C].

    The rows of a volume run through all of its slices.
    """
    rows = tf.reshape(tf.range(product(counts[:-1])), [1, product(counts[:-1]), 1, 1])
    columns = tf.reshape(tf.range(counts[-1]), [1, 1, counts[-1], 1])
    return [*unravel(rows, counts[:-1]), columns][-len(counts) :]


def is_finite(values: tf.Tensor) -> tf.Tensor:
    """LiteRT has no op for it. An optimiser would turn `x - x` into zero, and a quantiser would
    spoil a comparison with the largest number."""
    positive = tf.abs(values) + 1
    return positive * 0.5 < positive


def divide(values: tf.Tensor, count: int) -> tf.Tensor:
    """Correctly rounded for a count up to 4096, which matters before `floor` or `ceil`.

    XLA's division on a GPU can be two units in the last place off, so its remainder corrects it.
    """
    # Optimisers turn a division by a constant into a multiplication, so this one hides its value.
    zero = tf.zeros([], values.dtype)
    divisor = choose(tf.equal(values, values), hidden.constant(count, values.dtype), 1)
    quotient = _device_quotient(values, divisor)
    # The products of the halves with the count are exact, fused or not.
    is_moderate = tf.abs(values) < hidden.constant(2.0**100, values.dtype)
    rough = tf.where(is_moderate, quotient, zero)
    high, low = halves(rough)
    remainder = tf.where(is_moderate, values, zero) - high * divisor - low * divisor
    return quotient + tf.stop_gradient(_device_quotient(remainder, divisor))


def halves(values: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
    """Two parts of half the digits each, so that a product of two such is exact."""
    shifted = values * 2 ** (27 if values.dtype == tf.float64 else 12) + values
    high = shifted - (shifted - values)
    return high, values - high


def _device_quotient(values: tf.Tensor, divisor: tf.Tensor) -> tf.Tensor:
    return values / divisor


def small_indices(indices: tf.Tensor) -> tf.Tensor:
    """As int32, in which one that was out of range still is."""
    return tf.cast(tf.minimum(tf.maximum(indices, -2), 2**31 - 1), tf.int32)


def all_sizes(name: str, tensor: tf.Tensor) -> list[Size]:
    if tensor.shape.rank is None:
        raise ValueError(f"{name} has an unknown rank, but in stock ops must have a known one")
    return sizes(tensor, tensor.shape.rank)


def real_rows(counts: Sequence[tf.Tensor], images: Size, rows: Size) -> tuple[tf.Tensor, tf.Tensor]:
    """[B, N], whether each row is not padding; and [B, 1], whether an image's count is bad."""
    count = (small_indices(counts[0]) if counts else tf.fill([images], rows))[:, None]
    is_bad = (count < 0) | (count > rows)
    return (tf.range(rows)[None] < count) & ~is_bad, is_bad


def choose(condition: tf.Tensor, values: tf.Tensor, otherwise: float) -> tf.Tensor:
    return tf.where(condition, values, hidden.constant(otherwise, values.dtype))


def pixel_table(maps: Sequence[tf.Tensor], axes: int = 2) -> tf.Tensor:
    """[1 + pixels, C], as float32 or float64: a row of zeros, then the channels-last maps."""
    real = tf.float64 if maps[0].dtype == tf.float64 else tf.float32
    parts = [tf.zeros([1, sizes(maps[0], axes + 2)[-1]], real)]
    for level in maps:
        *leading, channels = sizes(level, axes + 2)
        parts.append(tf.reshape(tf.cast(level, real), [product(leading), channels]))
    table = tf.concat(parts, 0)
    # This makes a gather's gradient dense. XLA refuses to add a sparse one to an empty map.
    return tf.reshape(table, sizes(table, 2)) if _tf_private.is_compiling() else table


def read(table: tf.Tensor, rows: tf.Tensor) -> tf.Tensor:
    """[K, h, w, C] from rows [K, h, w, 1]."""
    return tf.gather(table, tf.squeeze(rows, 3))


def read_each(table: tf.Tensor, rows: tf.Tensor) -> tf.Tensor:
    """Likewise, from a row for each channel: [K, h, w, C]."""
    length, channels = sizes(table, 2)
    return tf.gather(tf.reshape(table, [length * channels]), rows * channels + tf.range(channels))


def take(table: tf.Tensor, places: tf.Tensor) -> tf.Tensor:
    """[B, K, ...] from [B, N, ...]. A flat gather, which is what every runtime has."""
    images, rows, *rest = all_sizes("table", table)
    flat = tf.reshape(table, [images * rows, *rest])
    return tf.gather(flat, places + tf.range(images)[:, None] * rows)


def keep_first_maximum(
    state: Sequence[tf.Tensor], values: tf.Tensor, label: Any, exists: Any = None
) -> list[tf.Tensor]:
    """Updates (best values, their labels). The first of equal values wins, and so does a NaN."""
    best, labels = state
    # Not `~(values <= best)`, which an optimiser would turn into `values > best`.
    wins = (values > best) | (tf.not_equal(values, values) & tf.equal(best, best))
    wins = wins if exists is None else wins & exists
    return [tf.where(wins, values, best), tf.where(wins, label, labels)]


def fold_grid(
    step: Callable[[list[Size], list[tf.Tensor]], list[tf.Tensor]],
    counts: Sequence[Size],
    state: list[tf.Tensor],
) -> list[tf.Tensor]:
    """Applies `step(places, state)` in row-major order, one at a time to bound the memory."""
    count = product(counts)
    if isinstance(count, int) and count <= _MOST_UNROLLED:
        for index in range(count):
            with tf.control_dependencies(state):
                state = step(unravel(index, counts), state)
        return state

    return repeat(
        lambda index, *before: step(unravel(index, counts), list(before)),
        state,
        lambda index, *_: index < count,
        count if isinstance(count, int) else None,
    )


def repeat(
    step: Callable[..., list[tf.Tensor]],
    state: list[tf.Tensor],
    goes_on: Callable[..., tf.Tensor],
    most: int | None = None,
) -> list[tf.Tensor]:
    """Applies `step(turn, *state)` while `goes_on(turn, *state)`."""

    def body(turn: tf.Tensor, *before: tf.Tensor) -> list[tf.Tensor]:
        after = step(turn, *before)
        for new, old in zip(after, before, strict=True):
            new.set_shape(old.shape)
        return [turn + 1, *after]

    start = [tf.constant(0), *state]
    return tf.while_loop(goes_on, body, start, parallel_iterations=1, maximum_iterations=most)[1:]


def mark_highest(scores: tf.Tensor, count: Size, among: tf.Tensor | None = None) -> tf.Tensor:
    """The `count` highest of each row, at least 1. Of equal ones, the first.

    The indices of top_k would do, but OpenVINO's come in any order among equal scores.
    """
    if among is not None:
        # LiteRT's converter makes this constant finite, and no score may lie below it.
        lowest = hidden.constant(-math.inf, scores.dtype)
        scores = tf.where(among & (scores > lowest), scores, lowest)
    least = tf.math.top_k(scores, count).values[:, -1:]
    is_above, is_level = scores > least, tf.equal(scores, least)
    is_level = is_level if among is None else is_level & among
    room = count - tf.reduce_sum(tf.cast(is_above, tf.int32), 1, keepdims=True)
    return is_above | (is_level & (tf.cumsum(tf.cast(is_level, tf.int32), 1) <= room))


def best_first(scores: tf.Tensor) -> tf.Tensor:
    """The places in each row, by falling score. A second sort puts equal ones in their order."""
    count = sizes(scores, 2)[1]
    ordered, places = tf.math.top_k(scores, count)
    before = tf.gather(ordered, tf.maximum(tf.range(count) - 1, 0), axis=1)
    offsets = tf.cumsum(tf.cast(ordered < before, tf.int32), 1) * count
    return -tf.math.top_k(-(offsets + places), count).values - offsets


def places_of(marks: tf.Tensor) -> tf.Tensor:
    """For one axis. The result's length depends on the data, so this is not for XLA."""
    return tf.cast(tf.squeeze(tf.where(marks), 1), tf.int32)


def count_marks(marks: tf.Tensor) -> tf.Tensor:
    return tf.reduce_sum(tf.cast(marks, tf.int32))


def counts_before(marks: tf.Tensor) -> tf.Tensor:
    """[N + 1] from [N, K]: how many lie before each row, and how many there are."""
    return tf.cumsum(tf.concat([[0], tf.reduce_sum(tf.cast(marks, tf.int32), 1)], 0))


def followed_by(values: tf.Tensor, last: Any) -> tf.Tensor:
    """With one more item along the first axis."""
    return tf.concat([values, tf.fill([1, *values.shape[1:]], tf.cast(last, values.dtype))], 0)


def marked_places(marks: tf.Tensor, count: Size) -> tf.Tensor:
    """[B, count]: the first marked places of each row in order, and after them the row's length."""
    length = sizes(marks, 2)[1]
    return -tf.math.top_k(-tf.where(marks, tf.range(length)[None], length), count).values


def any_in_row(flags: tf.Tensor) -> tf.Tensor:
    """[B, 1] from [B, N]."""
    return tf.reduce_sum(tf.cast(flags, tf.int32), 1, keepdims=True) > 0


def largest(counts: tf.Tensor) -> tf.Tensor:
    """At least 1, and so also for no counts at all."""
    return tf.cast(tf.reduce_max(tf.concat([[1], tf.reshape(counts, [-1])], 0)), tf.int32)
