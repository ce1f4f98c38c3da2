"""Optimal assignment."""

from typing import Any

from harness import settings
from harness.device import Array, Op, types_of


def raw_op(
    costs: Array,
    row_counts: Array | None = None,
    column_counts: Array | None = None,
    **arguments: Any,
) -> Op:
    """`arguments` are the public function's. There must be a count for each problem."""
    attributes = settings.assignment.assignment_attributes(**arguments) | {"T": costs.dtype}
    attributes |= types_of(Trow_counts=row_counts, Tcolumn_counts=column_counts)
    *leading, rows, columns = costs.shape
    outputs = [Array(costs.device, (*leading, x), attributes["Tindex"]) for x in (rows, columns)]
    inputs = [costs, *filter(None, [row_counts, column_counts])]
    return Op("LinearAssignment", attributes, inputs, outputs)
