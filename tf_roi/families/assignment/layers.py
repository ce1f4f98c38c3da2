"""The layers of optimal assignment."""

from typing import Any

import keras

from tf_roi.core.arguments import TensorLike
from tf_roi.core.layers import OpLayer
from tf_roi.families.assignment import settings as assignment
from tf_roi.families.assignment.functions import Assignment, linear_assignment
from tf_roi.families.assignment.queries import QueryMatches, match_queries


@keras.saving.register_keras_serializable(package="tf_roi")
class LinearAssignment(OpLayer):
    """Pairs rows with columns at the least total cost.

    The arguments are those of `tf_roi.linear_assignment`. The call takes `(costs, row_counts=None,
    column_counts=None)`. Costs `[..., R, C]` give an `Assignment` of `[..., R]` and `[..., C]`.

    Example:

    >>> pairs = tf_roi.layers.LinearAssignment(max_cost=0.7)(keras.Input((None, 100)))
    >>> pairs.columns.shape, pairs.rows.shape
    ((None, None), (None, 100))
    """

    def __init__(
        self,
        *,
        maximize: bool = False,
        max_cost: float | None = None,
        index_dtype: Any = "int64",
        **kwargs: Any,
    ) -> None:
        super().__init__(assignment.assignment_settings(maximize, max_cost, index_dtype), **kwargs)

    def call(
        self,
        costs: TensorLike,
        row_counts: TensorLike | None = None,
        column_counts: TensorLike | None = None,
    ) -> Assignment:
        return linear_assignment(
            costs, row_counts=row_counts, column_counts=column_counts, **self.settings
        )

    def compute_output_shape(self, costs_shape: Any) -> Any:
        return self.output_shape_for(costs_shape)


@keras.saving.register_keras_serializable(package="tf_roi")
class QueryMatcher(OpLayer):
    """Gives each true box one query of a DETR, at the least total cost.

    The arguments are those of `tf_roi.match_queries`. The call takes `(logits, predicted, boxes,
    labels=None)`: `[..., B, Q, C]`, `[..., B, Q, 4]`, `[B, G, 4]` and `[B, G]` give `QueryMatches`.

    Example:

    >>> matcher = tf_roi.layers.QueryMatcher(box_format="rel_center_xywh")
    >>> truth = {"boxes": keras.Input((20, 4)), "labels": keras.Input((20,), dtype="int32")}
    >>> matches = matcher(keras.Input((300, 80)), keras.Input((300, 4)), truth)
    >>> matches.states.shape, matches.queries.shape
    ((None, 300), (None, 20))
    """

    def __init__(
        self,
        *,
        box_format: str,
        class_cost: str = "focal",
        class_weight: float = 2.0,
        l1_weight: float = 5.0,
        iou_weight: float = 2.0,
        iou_mode: str = "giou",
        alpha: float = 0.25,
        gamma: float = 2.0,
        groups: int = 1,
        index_dtype: Any = "int64",
        **kwargs: Any,
    ) -> None:
        settings = assignment.query_settings(
            box_format=box_format,
            class_cost=class_cost,
            class_weight=class_weight,
            l1_weight=l1_weight,
            iou_weight=iou_weight,
            iou_mode=iou_mode,
            alpha=alpha,
            gamma=gamma,
            groups=groups,
            index_dtype=index_dtype,
        )
        super().__init__(settings, **kwargs)

    def call(
        self,
        logits: TensorLike,
        predicted: TensorLike,
        boxes: TensorLike,
        labels: TensorLike | None = None,
    ) -> QueryMatches:
        return match_queries(logits, predicted, boxes, labels, **self.settings)
