"""Numbers with twice the digits of their type, since LiteRT has no float64.

Each is the sum of a rounded value and what was lost. Every product here is exact or is only a small
correction, so fused multiply-add does no harm.
"""

from typing import NamedTuple

import tensorflow as tf

from tf_roi.core import forms
from tf_roi.core.maths.tensors import halves


class Wide(NamedTuple):
    high: tf.Tensor
    low: tf.Tensor | float = 0.0

    def plus(self, other: "Wide") -> "Wide":
        total = self.high + other.high
        part = total - self.high
        lost = (self.high - (total - part)) - (part - other.high)
        return Wide(total, lost + (self.low + other.low))

    def minus(self, other: "Wide") -> "Wide":
        return self.plus(Wide(-other.high, -other.low))

    def times(self, other: "Wide") -> "Wide":
        (a, b), (c, d) = halves(self.high), halves(other.high)
        small = b * d + (self.high * other.low + self.low * other.high)
        return _unfused(Wide(a * c, small).plus(Wide(a * d).plus(Wide(b * c))).tidied())

    def over(self, other: "Wide") -> "Wide":
        rough = self.high / other.high
        rest = self.minus(other.times(Wide(rough))).rounded() / other.high
        return _unfused(Wide(rough, rest).tidied())

    def ceiling(self) -> "Wide":
        whole = tf.math.ceil(self.high)
        return Wide(whole, tf.math.ceil(self.low - (whole - self.high)))

    def tidied(self) -> "Wide":
        total = self.high + self.low
        return Wide(total, self.low - (total - self.high))

    def is_below(self, other: "Wide") -> tf.Tensor:
        """Both must be tidied."""
        return (self.high < other.high) | (tf.equal(self.high, other.high) & (self.low < other.low))

    def rounded(self) -> tf.Tensor:
        return self.high + self.low


def _unfused(number: Wide) -> Wide:
    """The same number, which XLA must store before it goes on.

    LLVM's vectoriser follows every path through a fused loop, and each product here multiplies the
    paths by hundreds. XLA cannot fuse a sort, which unlike its own barrier is a stock op.
    """
    if forms.target.get() not in (None, "stock"):
        return number
    parts = tf.stack(list(number))
    # With TensorFlow 2.20, XLA aborts on sorting nothing, and LiteRT cannot slice six axes.
    flat = tf.pad(tf.reshape(parts, [-1]), [[0, 1]])
    stored = tf.math.top_k(tf.stack([flat, flat], -1), 1).values[:-1]
    return Wide(*tf.unstack(tf.reshape(stored, tf.shape(parts)), 2))
