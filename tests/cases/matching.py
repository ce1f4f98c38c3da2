"""Cases of matching, in which IoUs often tie or equal a threshold."""

import dataclasses
import functools

import numpy as np

from tests.cases import Case, memo, rotated
from tests.cases.suppression import grid_boxes
from tests.reference import boxes as formats
from tests.reference import detection
from tests.support.lazy import tf_roi


@dataclasses.dataclass
class MatchCase(Case):
    anchors: np.ndarray  # [A, 4] or [B, A, 4], xyxy.
    boxes: np.ndarray
    thresholds: tuple = (0.25, 0.5)
    keep_best: bool = True
    counts: dict = dataclasses.field(default_factory=dict)
    box_format: str = "xyxy"
    dtype: str = "float32"
    index_dtype: str = "int64"

    @property
    def settings(self):
        names = ("thresholds", "keep_best", "box_format", "index_dtype")
        return {name: getattr(self, name) for name in names}

    def arguments(self, tensor):
        given = [formats.from_xyxy(x, self.box_format) for x in (self.anchors, self.boxes)]
        counts = {name: tensor(x, self.index_dtype) for name, x in self.counts.items()}
        return [*(tensor(array, self.dtype) for array in given), counts]

    def call(self, anchors, boxes, counts):
        return tf_roi.match_boxes(anchors, boxes, **counts, **self.settings)

    @memo.shared_property
    def expected(self):
        anchors = np.broadcast_to(self.anchors, (len(self.boxes), *self.anchors.shape[-2:]))
        results = np.zeros((3, *anchors.shape[:2])) - np.reshape([0, 1, 0], (3, 1, 1))
        for image in range(len(anchors)):
            own, boxes = (
                array[image, : self.counts[name][image] if name in self.counts else None]
                for name, array in [("anchors_per_image", anchors), ("boxes_per_image", self.boxes)]
            )
            results[:, image, : len(own)] = detection.match(
                own.astype(self.dtype), boxes.astype(self.dtype), self.thresholds, self.keep_best
            )
        return results

    def check(self, indices, states, ious):
        assert indices.dtype == states.dtype == self.index_dtype
        np.testing.assert_array_equal(np.float64([indices, states]), self.expected[:2], strict=True)
        noise = 64 * np.finfo(self.dtype).eps * (self.box_format in formats.ROTATED_FORMATS)
        np.testing.assert_allclose(ious, self.expected[2], 0, noise)


def _random(seed):
    rng = np.random.default_rng(seed)
    images, anchor_count, box_count = rng.integers(1, 4), rng.integers(1, 200), rng.integers(1, 25)
    anchors = grid_boxes(rng, (images, anchor_count)[seed % 2 :], 20)
    boxes, counts = grid_boxes(rng, (images, box_count), 20), {}
    for name, array in [("anchors_per_image", anchors), ("boxes_per_image", boxes)]:
        if rng.random() < 0.5:
            counts[name] = rng.integers(0, array.shape[-2] + 1, images)
            if array.ndim == 3:
                array[np.arange(array.shape[1]) >= counts[name][:, None]] = np.nan
    return MatchCase(
        anchors,
        boxes,
        [(0.25, 0.5), (0.5, 0.5), (0.2, 1 / 3), (0, 0), (0, 1)][seed % 5],
        seed % 3 > 0,
        counts,
        str(rng.choice(formats.ALL_FORMATS)),
        "float64" if seed % 4 == 3 else "float32",
        "int32" if seed % 7 == 5 else "int64",
    )


def _other_kind(seed):
    rng, (name, box_format, draw) = np.random.default_rng(seed), rotated.kind_of(seed)
    anchors, counts = draw(rng, (2, 90)[seed % 2 :]), {"boxes_per_image": np.array([20, 3])}
    if seed % 2 == 0:
        anchors[1, 70:], counts["anchors_per_image"] = np.nan, np.array([90, 70])
    dtype = "float64" if seed > 3 else "float32"
    return name, MatchCase(
        anchors, draw(rng, (2, 20)), (0.1, 0.25), True, counts, box_format, dtype
    )


def crowd(images, anchors, boxes, span=60):
    rng = np.random.default_rng(anchors)
    ordered = grid_boxes(rng, (anchors,), span)
    return MatchCase(ordered[ordered[:, 1].argsort()], grid_boxes(rng, (images, boxes), span))


@functools.cache
def cases():
    row = np.float64([[0, 0, 4, 4], [4, 0, 8, 4], [8, 0, 12, 4]])
    return (
        {f"random_{seed}": _random(seed) for seed in range(40)}
        | dict(map(_other_kind, range(6)))
        | {
            "no_images": crowd(0, 5, 3),
            "no_anchors": crowd(2, 0, 3),
            "no_boxes": crowd(2, 5, 0),
            "only_padding": MatchCase(row, -np.ones((2, 3, 4)), (0, 0)),
            "box_that_meets_nothing": MatchCase(row, np.float64([[row[0], [20, 20, 22, 22]]])),
            "crowd": crowd(2, 700, 300),
        }
    )
