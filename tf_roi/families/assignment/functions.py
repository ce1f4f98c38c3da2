"""Optimal assignment."""

from typing import Any, NamedTuple

import tensorflow as tf

from tf_roi import _tf_private
from tf_roi._library import raw_ops
from tf_roi.core import arguments, forms
from tf_roi.core.arguments import TensorLike, has_layer
from tf_roi.families.assignment import stock
from tf_roi.families.assignment.settings import MAX_COSTS, assignment_attributes

_ASSIGN = forms.Op(raw_ops.tf_roi_linear_assignment, stock.linear_assignment)


class Assignment(NamedTuple):
    """The chosen pairs, from both sides. -1 is no partner.

    Attributes:
        columns: `[..., R]`, each row's column.
        rows: `[..., C]`, each column's row.
    """

    columns: tf.Tensor
    rows: tf.Tensor


@has_layer("LinearAssignment")
def linear_assignment(
    costs: TensorLike,
    *,
    row_counts: TensorLike | None = None,
    column_counts: TensorLike | None = None,
    maximize: bool = False,
    max_cost: float | None = None,
    index_dtype: Any = "int64",
    name: str | None = None,
) -> Assignment:
    """Pairs rows with columns at the least total cost, as SciPy's `linear_sum_assignment` does.

    It makes as many pairs as it can, and among those choices takes the cheapest. There is no
    gradient.

    Args:
        costs: `[..., R, C]`, with a problem for each leading index. A cost that is not finite
            forbids its pair. A problem may have up to 8192 * 8192 costs.
        row_counts: How many of each problem's rows are real. It broadcasts to `[...]`.
        column_counts: Likewise.
        maximize: Whether the costs are gains, whose total is to be the greatest.
        max_cost: With it, the pairs are those of least total `cost - max_cost`, however few. So
            none costs more. With `maximize`, it is the least gain of a pair.
        index_dtype: `"int64"` or `"int32"`.
        name: A name for the op.

    Returns:
        `Assignment(columns, rows)`: each row's column `[..., R]`, and each column's row
        `[..., C]`, or -1.

    Raises:
        tf.errors.InvalidArgumentError: For a count out of range. On a GPU, that problem has no
            pairs instead.

    Example:

    >>> costs = [[4.0, 1.0], [2.0, 0.0], [3.0, 2.5]]
    >>> [result.numpy().tolist() for result in tf_roi.linear_assignment(costs)]
    [[1, 0, -1], [1, 0]]
    >>> tf_roi.linear_assignment(costs, max_cost=1.5).columns.numpy().tolist()
    [-1, 1, -1]
    """
    attributes = assignment_attributes(maximize, max_cost, index_dtype)
    attributes["Tindex"] = tf.as_dtype(attributes["Tindex"])
    costs = _as_costs(costs)
    counts = (
        _for_each_problem("row_counts", row_counts, costs, -2),
        _for_each_problem("column_counts", column_counts, costs, -1),
    )
    return Assignment(*_ASSIGN(costs, *counts, name=name or "linear_assignment", **attributes))


def _as_costs(costs: TensorLike) -> tf.Tensor:
    costs = arguments.to_tensor("costs", costs, tf.float32)
    shape = costs.shape
    if shape.rank is not None:
        if shape.rank < 2:
            raise ValueError(f"costs has shape {shape}, but must be [..., rows, columns]")
        if (shape[-2] or 0) * (shape[-1] or 0) > MAX_COSTS:
            raise ValueError(
                f"costs has shape {shape}, but one problem may have at most {MAX_COSTS} costs, "
                "such as 8192 by 8192"
            )
    # float32 would round such integers.
    is_wide = costs.dtype == tf.float64 or (costs.dtype.is_integer and costs.dtype.size > 2)
    return arguments.as_real("costs", costs, tf.float64 if is_wide else tf.float32)


def _for_each_problem(
    name: str, counts: TensorLike | None, costs: tf.Tensor, axis: int
) -> list[tf.Tensor]:
    """A list of the counts or of nothing, as the raw op takes them."""
    if counts is None:
        if costs.shape[axis] is not None or not _tf_private.is_compiling():
            return []
        # XLA pads a length that depends on data. The true one says which side seeks.
        counts = tf.shape(costs)[axis]
    counts, leading = arguments.as_indices(name, counts), costs.shape[:-2]
    if counts.shape == leading and leading.is_fully_defined():
        return [counts]
    if counts.shape.rank is not None and leading.rank is not None:
        pairs = zip(reversed(counts.shape), reversed(leading), strict=False)
        clashes = any(own not in (1, None, other) and other is not None for own, other in pairs)
        if clashes or counts.shape.rank > leading.rank:
            raise ValueError(
                f"{name} has shape {counts.shape}, but must broadcast to the problems: {leading}"
            )
    return [tf.broadcast_to(counts, tf.shape(costs)[:-2], name=name)]


tf.no_gradient("TfRoi>LinearAssignment")
