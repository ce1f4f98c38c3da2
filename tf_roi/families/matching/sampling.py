"""Drawing a training batch from the matches, in stock ops."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import tensorflow as tf

from tf_roi.core import arguments
from tf_roi.core.arguments import TensorLike, has_layer
from tf_roi.families.matching.settings import sample_settings

_PRIMES = (2_147_483_647, 1_779_033_703, 2_038_074_743)
_ROUND_CONSTANTS = (1_013_904_223, 1_541_459_225, 1_359_893_119)


class Samples(NamedTuple):
    """Each image's objects, then its background, and then padding."""

    indices: tf.Tensor  # [B, count], of anchors. Padding has 0, so it is safe in a gather.
    states: tf.Tensor  # [B, count]: 1, 0, or -1 for padding.
    counts: tf.Tensor  # [B]


@has_layer("MatchSampler")
def sample_matches(
    states: TensorLike,
    count: int,
    *,
    seed: TensorLike,
    max_object_share: float = 0.5,
    name: str | None = None,
) -> Samples:
    """Draws a fixed number of each image's anchors, uniformly and without repeats.

    Objects come first, up to their share. Background fills the rest, as far as it goes.

    Args:
        states: `[B, A]`, from `match_boxes`. Any positive number is an object, so classes that
            count from 1 will do. 0 is background, and a negative one is ignored.
        count: The rows of each image's result. At most 1,048,576.
        seed: Two integers, as for `tf.random.stateless_uniform`. One seed gives one draw, on every
            device and under XLA.
        max_object_share: At most `int(count * max_object_share)` rows are objects.
        name: A name for the ops.

    Returns:
        `Samples(indices [B, count], states [B, count], counts [B])`, as int64. Rows past an image's
        count have index 0 and state -1.

    Example:

    >>> samples = tf_roi.sample_matches([[-1, 0, 1, 1]], 3, seed=[1, 2], max_object_share=0.4)
    >>> samples.states.numpy().tolist(), int(samples.indices[0, 1])
    ([[1, 0, -1]], 1)
    """
    settings = sample_settings(count, max_object_share)
    count, most_objects = settings["count"], int(settings["count"] * settings["max_object_share"])
    states, seed = arguments.as_indices("states", states), arguments.as_indices("seed", seed)
    if states.shape.rank not in (2, None):
        raise ValueError(f"states has shape {states.shape}, but must be [B, A]")
    if not seed.shape.is_compatible_with([2]):
        raise ValueError(f"seed has shape {seed.shape}, but must be two integers")
    with tf.name_scope(name or "sample_matches"):
        # Enough ignored rows that every image has `count`. A GPU has no tf.pad for int64.
        ignored = tf.fill([tf.shape(states)[0], count], tf.constant(-1, tf.int64))
        states = tf.concat([tf.cast(states, tf.int64), ignored], 1)
        lots = _draw_lots(tf.shape(states), tf.cast(seed, tf.int64))

        def draw(is_wanted: tf.Tensor, most: int) -> tuple[tf.Tensor, tf.Tensor]:
            best = tf.math.top_k(tf.where(is_wanted, lots, -1.0), max(most, 1))
            found = tf.reduce_sum(tf.cast(best.values[:, :most] >= 0, tf.int64), 1, keepdims=True)
            return tf.cast(best.indices, tf.int64), found

        objects, object_count = draw(states > 0, most_objects)
        background, background_count = draw(tf.equal(states, 0), count)
        slots = tf.cast(tf.range(count), tf.int64)[None]
        counts = tf.minimum(object_count + background_count, count)
        is_object, is_real = (
            tf.cast(slots < object_count, tf.int64),
            tf.cast(slots < counts, tf.int64),
        )
        places = slots + (1 - is_object) * (objects.shape[1] - object_count)
        indices = tf.gather(tf.concat([objects, background], 1), places, batch_dims=1)
        return Samples(indices * is_real, is_object + is_real - 1, tf.squeeze(counts, 1))


def _scramble(values: tf.Tensor, keys: Sequence[Any]) -> tf.Tensor:
    """With one prime this would be a polynomial, whose values at neighbours are related."""
    for key, prime in zip(keys, _PRIMES, strict=True):
        values = (values * values + key) % prime
    return values


def _draw_lots(shape: tf.Tensor, seed: tf.Tensor) -> tf.Tensor:
    """Uniform from 0 to about 2**31, from a keyed hash, since exports lack TensorFlow's draws."""
    # Twice, since runtimes differ on the remainder of a negative number.
    first, second = ((seed[i] % _PRIMES[0] + _PRIMES[0]) % _PRIMES[0] for i in (0, 1))
    images = tf.cast(tf.range(shape[0]), tf.int64)[:, None]
    keys = [(first * 48_271 + images * 69_621 + second * 16_807) % _PRIMES[0]]
    for constant in _ROUND_CONSTANTS:
        keys.append(_scramble(keys[-1], [first + constant, second + images, constant]))
    # The start is small enough that the square fits.
    values = tf.cast(tf.range(shape[1]), tf.int64)[None] + keys[0] % 2**29
    return tf.cast(_scramble(values, keys[1:]), tf.float32)
