"""Drawing a training batch in stock ops, with the hash of cc/families/matching/draw.h."""

from collections.abc import Sequence
from typing import Any

import tensorflow as tf

_PRIMES = (2_147_483_647, 1_779_033_703, 2_038_074_743)
_ROUND_CONSTANTS = (1_013_904_223, 1_541_459_225, 1_359_893_119)


def sample_matches(
    states: tf.Tensor, seed: tf.Tensor, *, count: int, most_objects: int
) -> list[tf.Tensor]:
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
    return [indices * is_real, is_object + is_real - 1, tf.squeeze(counts, 1)]


def _scramble(values: tf.Tensor, keys: Sequence[Any]) -> tf.Tensor:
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
    values = tf.cast(tf.range(shape[1]), tf.int64)[None] + keys[0] % 2**29
    return tf.cast(_scramble(values, keys[1:]), tf.float32)
