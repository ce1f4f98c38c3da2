"""What all the layers share."""

import warnings
from collections.abc import Callable, Mapping
from typing import Any

import keras
import tensorflow as tf

from tf_roi import _library
from tf_roi.core import checks, sizes
from tf_roi.core.arguments import TensorLike
from tf_roi.core.box_format import BoxFormat


class _Default(str):
    """Tells an argument that was left out from one that was given the same value."""


CHANNELS_LAST: str = _Default("channels_last")


def resolve_layout(data_format: str | None) -> str:
    """None follows Keras. The default does not, since it never has, but warns if they differ."""
    of_keras = keras.config.image_data_format()
    if data_format is CHANNELS_LAST and of_keras != data_format:
        warnings.warn(
            f"Keras is set to {of_keras}, but this tf_roi layer defaults to channels_last. Pass "
            "data_format=None to follow Keras, or name the layout.",
            stacklevel=3,
        )
    if data_format is CHANNELS_LAST:
        return "channels_last"
    return of_keras if data_format is None else data_format


def with_text_keys(value: Any) -> Any:
    """For a setting, whose key 2 a saved model's JSON would turn into "2"."""
    return {str(key): item for key, item in value.items()} if isinstance(value, Mapping) else value


class OpLayer(keras.layers.Layer):
    """A layer whose `call` passes `self.settings` to one of the functions."""

    def __init__(self, settings: dict[str, Any], **kwargs: Any) -> None:
        if keras.backend.backend() != "tensorflow":
            raise RuntimeError(
                f"Keras is using {keras.backend.backend()}, but tf_roi's layers need "
                "KERAS_BACKEND=tensorflow"
            )
        # Autocast would round coordinates: 1333.3 is 1336 in bfloat16.
        super().__init__(**(kwargs | {"autocast": False}))
        # Otherwise a parent that has not called this layer yet warns of unbuilt state.
        self.built = type(self).build is keras.layers.Layer.build
        self.supports_jit = _library.supports_jit()
        # Keras would replace the containers with tracking ones, and save them as state.
        object.__setattr__(self, "settings", settings)
        self._channels_first = checks.is_channels_first(settings.get("data_format", CHANNELS_LAST))

    def get_config(self) -> dict[str, Any]:
        plain = {name: str(x) for name, x in self.settings.items() if isinstance(x, BoxFormat)}
        return super().get_config() | self.settings | plain

    def settings_with(self, **from_call: Any) -> dict[str, Any]:
        """What the call gives replaces a setting."""
        return self.settings | {name: x for name, x in from_call.items() if x is not None}

    def cast_features(self, features: TensorLike) -> TensorLike:
        """Autocast, for the features alone."""
        return keras.tree.map_structure(
            lambda level: self.dtype_policy.convert_input(level, True, self.compute_dtype), features
        )

    def map_sizes_of(self, features: Any) -> Any:
        """The `(H, W)` of each level, in a list or dict like theirs."""
        return keras.tree.map_structure(
            lambda level: sizes.spatial_size(level, self._channels_first), features
        )

    def size_from(self, setting: str, like: TensorLike | None) -> Any:
        """The sides of a result, which are either a setting or those of the maps `like`."""
        if (self.settings[setting] is None) == (like is None):
            raise ValueError(
                f"{type(self).__name__} needs the size of its result from exactly one place: pass "
                f"like= to the call, or {setting} to the constructor"
            )
        if like is None:
            return self.settings[setting]
        like = tf.convert_to_tensor(like)
        sizes.count_axes("like", like)
        return sizes.sides_of(like, self._channels_first)

    def compute_output_spec(self, *args: Any, **kwargs: Any) -> Any:
        """Traces the call, so the op's shape function checks the inputs and shapes the result."""

        def to_tensorflow(value: Any) -> Any:
            if not isinstance(value, keras.KerasTensor):
                return value
            if value.ragged:
                return tf.RaggedTensorSpec(value.shape, value.dtype, ragged_rank=1)
            return tf.TensorSpec(value.shape, value.dtype)

        def to_keras(value: tf.Tensor | tf.RaggedTensor) -> keras.KerasTensor:
            ragged = isinstance(value, tf.RaggedTensor)
            return keras.KerasTensor(tuple(value.shape), value.dtype.name, ragged=ragged)

        args, kwargs = keras.tree.map_structure(to_tensorflow, (args, kwargs))
        traced = tf.function(lambda a, k: self.call(*a, **k), autograph=False)
        outputs = traced.get_concrete_function(args, kwargs).structured_outputs
        return tf.nest.map_structure(to_keras, outputs)

    def output_shape_for(self, *shapes: Any) -> Any:
        """`compute_output_shape`, for float inputs."""
        inputs = [keras.tree.map_shape_structure(keras.KerasTensor, shape) for shape in shapes]
        return keras.tree.map_structure(lambda spec: spec.shape, self.compute_output_spec(*inputs))


class RegionLayer(OpLayer):
    """A layer that crops boxes from features."""

    _crop: Callable[..., Any]  # Its function.

    def call(
        self,
        features: TensorLike,
        boxes: TensorLike,
        box_indices: TensorLike | None = None,
        boxes_per_image: TensorLike | None = None,
    ) -> Any:
        images = {"box_indices": box_indices, "boxes_per_image": boxes_per_image}
        return self._crop(self.cast_features(features), boxes, **images, **self.settings)

    def compute_output_shape(self, features_shape: Any, boxes_shape: Any) -> Any:
        # An index column gives the crops of every flat form, and needs no further argument.
        flat, columns = len(boxes_shape) == 2, self.settings["box_format"].columns + 1
        return self.output_shape_for(
            features_shape, (boxes_shape[0], columns) if flat else boxes_shape
        )
