"""The one op behind all of sampling, and its gradients."""

from collections.abc import Sequence
from typing import Any

import tensorflow as tf

from tf_roi import _tf_private
from tf_roi._library import raw_ops
from tf_roi.core import forms, gradients
from tf_roi.families.sampling import onnx, stock

# It takes a list of the levels' sizes, the values, the points, and a list of their weights. For a
# grid, both lists are empty.
SAMPLE = forms.Op(raw_ops.tf_roi_sample, stock.sample, onnx.SAMPLE)
_ATTRIBUTES = ("mode", "padding_mode", "units", "align_corners", "channels_first")


def _constant_if_known(size: tf.Tensor) -> tf.Tensor:
    """A loop would stack any other tensor for its gradient, and XLA needs a constant."""
    known = tf.get_static_value(size) if tf.is_symbolic_tensor(size) else None
    return size if known is None else gradients.constant_shape(tuple(known.tolist()))


class _RecordedOp:
    """One of the three ops as its gradient function sees it, with its flat inputs sorted out."""

    def __init__(self, op: tf.Operation, has_values: bool = True) -> None:
        get_attr, inputs = _tf_private.attribute_reader(op), list(op.inputs)
        self._op, self._shape_count = op, get_attr("num_shapes")
        self.attributes = gradients.attributes_of(op, *_ATTRIBUTES, "points_per_level")
        # Where there are no values, the first shape is theirs.
        self.sizes = list(map(_constant_if_known, inputs[(not has_values) : self._shape_count]))
        first = self._shape_count + has_values
        self._positions = range(first, first + 1 + get_attr("num_weights"))
        self.points, *self.weights = (inputs[i] for i in self._positions)
        self.values = inputs[self._shape_count] if has_values else None

    def point_gradients(self, values: tf.Tensor, upstream: tf.Tensor) -> list[tf.Tensor | None]:
        """Those of the points and of any weights."""
        if not any(_tf_private.wants_gradient(self._op, i) for i in self._positions):
            return [None] * len(self._positions)
        points, weights = raw_ops.tf_roi_sample_point_grad(
            self.sizes, values, self.points, self.weights, upstream, **self.attributes
        )
        return [None if self.attributes["mode"] == "discrete" else points, *weights]

    def value_gradient(self, upstream: tf.Tensor) -> tf.Tensor | None:
        if not _tf_private.wants_gradient(self._op, self._shape_count):
            return None
        shapes = [gradients.shape_of(self.values), *self.sizes]
        return raw_ops.tf_roi_sample_grad(
            shapes, self.points, self.weights, upstream, **self.attributes
        )

    def after_shapes(self, *found: tf.Tensor | None) -> list[tf.Tensor | None]:
        return [*[None] * self._shape_count, *found]


@tf.RegisterGradient("TfRoi>Sample")
def _sample_gradient(op: tf.Operation, upstream: tf.Tensor) -> list[tf.Tensor | None]:
    recorded, upstream = _RecordedOp(op), tf.convert_to_tensor(upstream)
    return recorded.after_shapes(
        recorded.value_gradient(upstream), *recorded.point_gradients(recorded.values, upstream)
    )


@tf.RegisterGradient("TfRoi>SampleGrad")
def _sample_grad_gradient(op: tf.Operation, values: tf.Tensor) -> list[tf.Tensor | None]:
    recorded, values = _RecordedOp(op, has_values=False), tf.convert_to_tensor(values)
    sums = raw_ops.tf_roi_sample(
        recorded.sizes, values, recorded.points, recorded.weights, **recorded.attributes
    )
    return recorded.after_shapes(*recorded.point_gradients(values, op.inputs[-1]), sums)


@tf.RegisterGradient("TfRoi>SamplePointGrad")
def _point_grad_gradient(op: tf.Operation, *slopes: tf.Tensor) -> list[tf.Tensor | None]:
    """Second derivatives in the points are rare, so they come from the stock form."""
    recorded = _RecordedOp(op)

    def first_order(values: tf.Tensor, *others: tf.Tensor) -> Sequence[tf.Tensor]:
        def sample(points: tf.Tensor, *weights: Any) -> tf.Tensor:
            return stock.sample(recorded.sizes, values, points, weights, **recorded.attributes)

        return gradients.pull_back(sample, others[:-1], others[-1])

    sources = [recorded.values, recorded.points, *recorded.weights, op.inputs[-1]]
    found = gradients.pull_back(first_order, sources, list(map(tf.convert_to_tensor, slopes)))
    return recorded.after_shapes(*found)
