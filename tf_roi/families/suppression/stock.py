"""Suppression in stock ops."""

import math
import warnings
from typing import Any

import tensorflow as tf

from tf_roi import _tf_private
from tf_roi.core import forms
from tf_roi.core.maths import tensors
from tf_roi.families.suppression import stock_rounds, stock_turns
from tf_roi.families.suppression.settings import NO_LIMIT
from tf_roi.families.suppression.stock_batch import Batch, Kept, Rules, read

_FEW_CANDIDATES = 2**14


def _goes_by_turns(rules: Rules) -> bool:
    # A portable graph may be compiled long after it was traced, as for a TPU.
    is_portable_graph = forms.target.get() == "stock" and not tf.executing_eagerly()
    return float(rules.soft_sigma) > 0 or is_portable_graph or _tf_private.is_compiling()


def _warn_if_unbounded(batch: Batch, rules: Rules) -> None:
    candidates = batch.scores.shape[1 : 2 if batch.best_class_only else 3].num_elements()
    if rules.max_candidates == NO_LIMIT and (candidates is None or candidates > _FEW_CANDIDATES):
        warnings.warn(
            "Exported suppression that is soft, or inside portable(), goes through every candidate "
            "for each box that it keeps, which can take seconds. Set max_candidates of "
            "non_max_suppression, for example to 1000.",
            stacklevel=2,
        )


def as_results(kept: Kept, batch: Batch, index_type: tf.DType) -> list[tf.Tensor]:
    """The fields of `Detections`, with a B."""
    return [
        kept.boxes,
        tensors.choose(~batch.is_bad, kept.scores, math.nan),
        tf.cast(kept.labels, index_type),
        tf.cast(kept.rows, index_type),
        tf.reduce_sum(tf.cast(kept.rows >= 0, index_type), 1),
    ]


def suppress(batch: Batch, rules: Rules, index_type: tf.DType) -> list[tf.Tensor]:
    way = stock_turns if rules.keeps_none or _goes_by_turns(rules) else stock_rounds
    return as_results(way.suppress(batch, rules), batch, index_type)


def non_max_suppression(*inputs: Any, Tindex: tf.DType, **attributes: Any) -> list[tf.Tensor]:
    batch, rules = read(*inputs, **attributes)
    if _goes_by_turns(rules):
        _warn_if_unbounded(batch, rules)
    return batch.as_given(suppress(batch, rules, Tindex))
