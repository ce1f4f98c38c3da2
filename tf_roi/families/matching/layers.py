"""The layers that choose what a detector learns from."""

from typing import Any

import keras

from tf_roi.core.arguments import TensorLike
from tf_roi.core.layers import OpLayer
from tf_roi.families.matching import settings as matching
from tf_roi.families.matching.functions import Matches, match_boxes
from tf_roi.families.matching.sampling import Samples, sample_matches


@keras.saving.register_keras_serializable(package="tf_roi")
class BoxMatcher(OpLayer):
    """Gives each anchor its true box of highest IoU, and says whether it is an object.

    The arguments are those of `tf_roi.match_boxes`. The call takes `(anchors, boxes,
    boxes_per_image=None, anchors_per_image=None)`: `[A, 4]` or `[B, A, 4]`, and `[B, N, 4]`, give
    `Matches` of `[B, A]`.

    Example:

    >>> matcher = tf_roi.layers.BoxMatcher(box_format="xyxy", thresholds=(0.3, 0.7))
    >>> matcher(keras.Input((2000, 4)), keras.Input((None, 4))).states.shape
    (None, 2000)
    """

    def __init__(
        self,
        *,
        box_format: str,
        thresholds: matching.Thresholds,
        keep_best: bool = True,
        index_dtype: Any = "int64",
        **kwargs: Any,
    ) -> None:
        settings = matching.match_attributes(box_format, thresholds, keep_best, index_dtype)
        settings["index_dtype"] = settings.pop("Tindex")
        settings["thresholds"] = matching.check_thresholds(thresholds)
        super().__init__(settings, **kwargs)

    def call(
        self,
        anchors: TensorLike,
        boxes: TensorLike,
        boxes_per_image: TensorLike | None = None,
        anchors_per_image: TensorLike | None = None,
    ) -> Matches:
        return match_boxes(
            anchors,
            boxes,
            boxes_per_image=boxes_per_image,
            anchors_per_image=anchors_per_image,
            **self.settings,
        )

    def compute_output_shape(self, anchors_shape: Any, boxes_shape: Any) -> Any:
        return self.output_shape_for(anchors_shape, boxes_shape)


@keras.saving.register_keras_serializable(package="tf_roi")
class MatchSampler(OpLayer):
    """Draws a fixed number of each image's anchors, objects first.

    The arguments are those of `tf_roi.sample_matches`, but `seed` is one integer, as in Keras's own
    layers, and each call draws anew. The call takes `(states, seed=None)`, where two integers fix
    the draw. States `[B, A]` give `Samples` of `[B, count]`.

    Example:

    >>> sampler = tf_roi.layers.MatchSampler(512, max_object_share=0.25)
    >>> sampler(keras.Input((None,), dtype="int64")).indices.shape
    (None, 512)
    """

    def __init__(
        self, count: int, *, max_object_share: float = 0.5, seed: int | None = None, **kwargs: Any
    ) -> None:
        super().__init__(
            matching.sample_settings(count, max_object_share) | {"seed": seed}, **kwargs
        )
        self.seed_generator = keras.random.SeedGenerator(seed)

    def call(self, states: TensorLike, seed: TensorLike | None = None) -> Samples:
        seed = self.seed_generator.next() if seed is None else seed
        return sample_matches(states, **self.settings_with(seed=seed))
