"""Drawing a training batch from the matches."""

from typing import NamedTuple

import tensorflow as tf

from tf_roi._library import raw_ops
from tf_roi.core import arguments, forms
from tf_roi.core.arguments import TensorLike, has_layer
from tf_roi.families.matching import stock_sampling
from tf_roi.families.matching.settings import sample_attributes

_SAMPLE = forms.Op(raw_ops.tf_roi_sample_matches, stock_sampling.sample_matches)


class Samples(NamedTuple):
    """Each image's objects, then its background, and then padding.

    Attributes:
        indices: `[B, count]`, of anchors. Padding has 0, so it is safe in a gather.
        states: `[B, count]`. 1 is an object, 0 is background, and -1 is padding.
        counts: `[B]`, the rows before the padding.
    """

    indices: tf.Tensor
    states: tf.Tensor
    counts: tf.Tensor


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
    attributes = sample_attributes(count, max_object_share)
    states, seed = arguments.as_indices("states", states), arguments.as_indices("seed", seed)
    return Samples(*_SAMPLE(states, seed, name=name or "sample_matches", **attributes))


tf.no_gradient("TfRoi>SampleMatches")
