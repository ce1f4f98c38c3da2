"""KerasHub's D-FINE detector with our matcher, loss and attention. This imports KerasHub."""

from collections.abc import Sequence
from typing import Any

import keras
import keras_hub
import tensorflow as tf
from keras_hub.src.models.d_fine.d_fine_utils import weighting_function

from tf_roi import _library
from tf_roi.compat import d_fine_loss
from tf_roi.core import arguments, padded, sizes
from tf_roi.core.box_format import BoxFormat, Kind
from tf_roi.families.sampling.functions import deformable_attention


@keras.saving.register_keras_serializable(package="tf_roi.keras_hub")
class DFineObjectDetector(keras_hub.models.DFineObjectDetector):
    """KerasHub's detector of this name, with its arguments, weights and presets.

    It matches queries optimally, each image with its own boxes. It trains on images `[B, H, W, 3]`
    and Keras's dict of `"boxes"` `[B, G, 4]` and `"labels"` `[B, G]`, which may be ragged or padded
    with the label -1. True boxes and those from `predict` are in `bounding_box_format`. The
    backbone's deformable attention is switched to our kernel, also for other models that share it.

    Example, where `backbone` is a `keras_hub.models.DFineBackbone` for images of 64 pixels:

    >>> detector = tf_roi.compat.keras_hub.DFineObjectDetector(backbone, 3, "xyxy")
    >>> images = tf.random.uniform([1, 64, 64, 3])
    >>> truth = {"boxes": tf.constant([[[8.0, 8, 40, 30]]]), "labels": tf.constant([[2]])}
    >>> detector.compute_loss(images, truth, detector(images)).shape
    TensorShape([])
    """

    def __init__(self, backbone: Any, *args: Any, **kwargs: Any) -> None:
        for layer in backbone.decoder.decoder_layers:
            layer.encoder_attn.ms_deformable_attn_core = _attend
        super().__init__(backbone, *args, **kwargs)

    @classmethod
    def from_preset(cls, preset: str, load_weights: bool = True, **kwargs: Any) -> Any:
        # KerasHub would pass over a preset's settings, since they name another class.
        loaded = keras_hub.models.DFineObjectDetector.from_preset(preset, load_weights, **kwargs)
        parts = ("backbone", "preprocessor", "prediction_decoder", "activation")
        settings = loaded.get_config() | {name: getattr(loaded, name) for name in parts}
        return cls(**settings, compile=loaded.compiled)

    def compile(self, *args: Any, **kwargs: Any) -> None:
        # Keras asks only the layers whether it may use XLA, and none of them knows of our ops.
        self.supports_jit = _library.supports_jit()
        super().compile(*args, **kwargs)

    def compute_loss(
        self, x: Any, y: Any, y_pred: Any, sample_weight: Any = None, **kwargs: Any
    ) -> tf.Tensor:
        real = tf.float64 if y_pred["logits"].dtype == tf.float64 else tf.float32
        boxes, labels = padded.with_labels(y, None, real, 4)
        boxes = _convert(boxes, self._box_format(), d_fine_loss.BOX_FORMAT, self._image_size(x))
        denoising_queries = self.backbone.dn_split_point if "dn_num_group" in y_pred else 0
        return d_fine_loss.detection_loss(
            y_pred, boxes, tf.cast(labels, tf.int64), self._loss_settings(real), denoising_queries
        )

    def decode_predictions(self, predictions: Any, data: Any) -> Any:
        """KerasHub's gives yxyx, whatever the format is."""
        images = tf.nest.flatten(data)[0]
        boxes = tf.cast(predictions["pred_boxes"], tf.float32)
        boxes = _convert(boxes, d_fine_loss.BOX_FORMAT, self._box_format(), self._image_size(data))
        if self._box_format().is_relative:
            images = images[0]  # KerasHub's suppression then reads the shape of one image.
        return self.prediction_decoder(boxes, predictions["logits"], images=images)

    def _box_format(self) -> BoxFormat:
        return BoxFormat.of(self.bounding_box_format, Kind.UPRIGHT)

    def _image_size(self, inputs: Any) -> tf.Tensor:
        images = tf.convert_to_tensor(tf.nest.flatten(inputs)[0])
        return sizes.sides_of(images, self.backbone.data_format == "channels_first")

    def _loss_settings(self, real: tf.DType) -> d_fine_loss.LossSettings:
        decoder = self.backbone.decoder
        reg_scale, spread = (
            tf.cast(x, real) for x in (decoder.reg_scale, decoder.upsampling_factor)
        )
        return d_fine_loss.LossSettings(
            matcher={
                "class_cost": "focal" if self.use_focal_loss else "softmax",
                "class_weight": self.matcher_class_cost,
                "l1_weight": self.matcher_bbox_cost,
                "iou_weight": self.matcher_ciou_cost,
                "alpha": self.matcher_alpha,
                "gamma": self.matcher_gamma,
            },
            weights=self.weight_dict,
            temperature=self.ddf_temperature,
            reg_scale=tf.abs(reg_scale),
            shifts=weighting_function(decoder.max_num_bins, spread, reg_scale),
        )


def _attend(
    values: tf.Tensor,
    _sizes_as_tensor: Any,
    points: tf.Tensor,
    weights: tf.Tensor,
    points_per_level: Sequence[int],
    _pixels_per_level: Any,
    map_sizes: Sequence[Sequence[int]],
    _levels: Any,
    _queries: Any,
    method: str = "default",
) -> tf.Tensor:
    """Takes the place of KerasHub's `multi_scale_deformable_attention_v2`."""
    return deformable_attention(
        values,
        tf.cast(points, arguments.real_type(values)),
        weights,
        map_sizes=map_sizes,
        points_per_level=points_per_level,
        mode="discrete" if method == "discrete" else "bilinear",
    )


def _convert(
    boxes: tf.Tensor, source: BoxFormat, target: BoxFormat, image_size: tf.Tensor
) -> tf.Tensor:
    """Keras's own conversion lacks some of our formats."""
    first, second = tf.split(boxes, 2, -1)
    if source.is_y_first != target.is_y_first:
        first, second = first[..., ::-1], second[..., ::-1]
    low, high, _ = source.to_interval(first, second)
    if source.is_relative != target.is_relative:
        sides = tf.cast(image_size, boxes.dtype)[:: 1 if target.is_y_first else -1]
        low, high = (x / sides if target.is_relative else x * sides for x in (low, high))
    return tf.concat(target.from_interval(low, high), -1)
