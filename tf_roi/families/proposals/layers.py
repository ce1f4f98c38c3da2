"""The layers around a region proposal network."""

from collections.abc import Sequence
from typing import Any

import keras
import tensorflow as tf

from tf_roi.core import forms
from tf_roi.core import sizes as size_inputs
from tf_roi.core.arguments import TensorLike
from tf_roi.core.layers import CHANNELS_LAST, OpLayer, resolve_layout, with_text_keys
from tf_roi.core.pyramid import Levels, Strides
from tf_roi.families.proposals import settings as proposals
from tf_roi.families.proposals.anchors import make_anchors
from tf_roi.families.proposals.functions import propose_boxes
from tf_roi.families.suppression.functions import Detections


@keras.saving.register_keras_serializable(package="tf_roi")
class AnchorGenerator(OpLayer):
    """Puts an anchor of each size and shape on every pixel of every level.

    The arguments are those of `tf_roi.make_anchors`. The call takes a list or dict of maps
    `[B, H, W, C]`, in `data_format`, and gives one of `[H * W * K, 4]`. A dict's keys become text.

    Example:

    >>> layer = tf_roi.layers.AnchorGenerator(box_format="xyxy", strides=[8, 16], sizes=[32, 64])
    >>> [x.shape for x in layer([keras.Input((10, 10, 256)), keras.Input((None, None, 256))])]
    [(300, 4), (None, 4)]
    """

    def __init__(
        self,
        *,
        box_format: str,
        strides: Strides,
        sizes: proposals.Sizes,
        aspect_ratios: Sequence[float] = (0.5, 1, 2),
        offset: float = 0.5,
        rounded: bool = False,
        ratios_first: bool = False,
        angles: Sequence[float] | None = None,
        data_format: str | None = CHANNELS_LAST,
        **kwargs: Any,
    ) -> None:
        data_format = resolve_layout(data_format)
        settings = proposals.anchor_settings(
            box_format,
            with_text_keys(strides),
            sizes,
            aspect_ratios=aspect_ratios,
            offset=offset,
            rounded=rounded,
            ratios_first=ratios_first,
            angles=angles,
        )
        super().__init__(settings | {"data_format": data_format}, **kwargs)

    def call(self, features: Levels) -> list[tf.Tensor] | dict[Any, tf.Tensor]:
        settings = {name: value for name, value in self.settings.items() if name != "data_format"}
        with forms.hidden_constants(features):
            return make_anchors(self.map_sizes_of(features), **settings)


@keras.saving.register_keras_serializable(package="tf_roi")
class BoxProposer(OpLayer):
    """Turns the outputs of a region proposal network into each image's best boxes.

    The arguments are those of `tf_roi.propose_boxes`. The call takes `(anchors, deltas, scores,
    image_size=None, like=None)`, and gives `Detections`. Boxes are clipped to `image_size`, or to
    the images `like`, which are in `data_format` too.

    Example:

    >>> images = keras.Input((None, None, 3))
    >>> maps = keras.layers.Conv2D(15, 16, 16)(images)
    >>> anchors = tf_roi.layers.AnchorGenerator(box_format="xyxy", strides=[16], sizes=[64])([maps])
    >>> proposer = tf_roi.layers.BoxProposer(300, box_format="xyxy")
    >>> proposer(anchors, [maps[..., :12]], [maps[..., 12:]], like=images).boxes.shape
    (None, 300, 4)
    """

    def __init__(
        self,
        max_proposals: int,
        *,
        box_format: str,
        max_per_level: int = 1000,
        iou_threshold: float = 0.7,
        score_threshold: float | None = None,
        min_size: float = 1e-3,
        from_logits: bool = False,
        variance: Sequence[float] | None = None,
        data_format: str | None = CHANNELS_LAST,
        **kwargs: Any,
    ) -> None:
        data_format = resolve_layout(data_format)
        settings = proposals.proposal_settings(
            max_proposals,
            box_format,
            max_per_level=max_per_level,
            iou_threshold=iou_threshold,
            score_threshold=score_threshold,
            min_size=min_size,
            from_logits=from_logits,
            variance=variance,
        )
        super().__init__(settings | {"data_format": data_format}, **kwargs)

    def call(
        self,
        anchors: Levels,
        deltas: Levels,
        scores: Levels,
        image_size: TensorLike | None = None,
        like: TensorLike | None = None,
    ) -> Detections:
        if (image_size is None) == (like is None):
            raise ValueError("BoxProposer needs exactly one of image_size= and like= in its call")
        if like is not None:
            image_size = size_inputs.spatial_size(like, self._channels_first)
        return propose_boxes(anchors, deltas, scores, image_size, **self.settings)
