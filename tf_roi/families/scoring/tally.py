"""The judgements on all detections so far, and the curves that they give."""

import functools
import math
import warnings
from typing import Any, NamedTuple

import numpy as np
import tensorflow as tf

from tf_roi._library import raw_ops
from tf_roi.core import gradients
from tf_roi.families.scoring import masks
from tf_roi.families.scoring.curves import Curves
from tf_roi.families.scoring.objects import Fields, Objects
from tf_roi.families.scoring.settings import Settings


class _Judged(NamedTuple):
    labels: np.ndarray  # [D]
    scores: np.ndarray  # [D]
    judgements: np.ndarray  # [D, words], as in cc/families/scoring/problem.h.
    true_labels: np.ndarray  # [G]
    is_counted: np.ndarray  # [G, ranges]


class Tally:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self._has_warned = False
        self.clear()

    @functools.cached_property
    def _thresholds_and_ranges(self) -> list[tf.Tensor]:
        """Made once, since making a tensor takes as long as judging a few images."""
        ranges = [(0, math.inf), *self.settings.area_ranges.values()]
        with gradients.on_host():
            return [tf.constant(x, tf.float64) for x in (self.settings.thresholds, ranges)]

    def clear(self) -> None:
        self._batches: list[_Judged] = []
        self._curves: Curves | None = None

    def add(self, true_fields: Fields, found_fields: Fields) -> None:
        box_format, limit = self.settings.box_format, self.settings.limits[-1]
        truth = Objects("y_true", true_fields, box_format.columns)
        found = Objects("y_pred", found_fields, box_format.columns)
        if len(truth.labels) != len(found.labels):
            raise ValueError(
                f"y_true has {len(truth.labels)} images, but y_pred has {len(found.labels)}"
            )
        encoded = masks.encode_both(found, truth, box_format) if self.settings.has_masks else []
        scores = _as_float64(found.values["scores"])
        results = raw_ops.tf_roi_judge_detections(
            _as_float64(found.boxes),
            found.labels,
            scores,
            _as_float64(truth.boxes),
            truth.labels,
            *_crowds_and_areas(truth),
            *self._thresholds_and_ranges,
            [own.text for own in encoded],
            [own.lengths for own in encoded],
            [own.sizes.prod(1) for own in encoded],
            box_format=box_format,
            max_per_class=limit,
        )
        judgements, is_counted, most_alike = map(np.asarray, results)
        self._batches.append(
            _Judged(
                *_rows_where(judgements[:, :, 0] >= 0, found.labels, scores, judgements),
                *_rows_where(is_counted[:, :, 0], truth.labels, is_counted),
            )
        )
        self._curves = None
        if not self._has_warned and (most := most_alike.max(initial=0)) > limit:
            self._has_warned = True
            warnings.warn(
                f"An image has {most} true objects of one class, but only the best {limit} "
                "detections of a class count, so AP cannot reach 1. Raise max_detections.",
                stacklevel=2,
            )

    def curves(self) -> Curves:
        if self._curves is None:
            self._curves = self._draw_curves()
        return self._curves

    def _draw_curves(self) -> Curves:
        if not self._batches:
            return Curves.of_nothing(self.settings)
        whole = _Judged(*map(np.concatenate, zip(*self._batches, strict=True)))
        self._batches = [whole]
        classes, numbers = np.unique(whole.true_labels, return_inverse=True)
        totals = [np.bincount(numbers[own], minlength=len(classes)) for own in whole.is_counted.T]
        results = raw_ops.tf_roi_precision_curves(
            classes,
            np.stack(totals, 1),
            whole.labels,
            whole.scores,
            whole.judgements,
            np.array(self.settings.limits),
            threshold_count=len(self.settings.thresholds),
        )
        return Curves(self.settings, classes, *map(np.asarray, results))


def _rows_where(is_kept: np.ndarray, *arrays: np.ndarray) -> list[np.ndarray]:
    """Several times as fast as indexing each with the mask."""
    rows = np.flatnonzero(is_kept)
    return [x.reshape(is_kept.size, *x.shape[2:]).take(rows, 0) for x in arrays]


def _as_float64(array: np.ndarray) -> np.ndarray:
    return array.astype(np.float64, copy=False)


def _crowds_and_areas(truth: Objects) -> tuple[Any, Any]:
    """An area of NaN tells the kernel to measure the object."""
    shape, is_padding = truth.labels.shape, truth.labels < 0
    is_crowd, areas = truth.values.get("is_crowd"), truth.values.get("areas")
    if is_crowd is not None:
        truth.require(
            (is_crowd == 0) | (is_crowd == 1) | is_padding, "is_crowd", is_crowd, "0 or 1"
        )
    if areas is not None:
        is_area = (areas >= 0) & (areas < math.inf)
        truth.require(is_area | is_padding, "areas", areas, "finite, and not negative")
    return (
        np.zeros(shape, bool) if is_crowd is None else is_crowd != 0,
        np.full(shape, math.nan) if areas is None else _as_float64(areas),
    )
