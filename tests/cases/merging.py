"""Cases of merge_boxes, on the inputs of suppression's."""

import dataclasses
import functools

import numpy as np

from tests.cases import Case, memo, suppression
from tests.reference import boxes as formats
from tests.reference import detection
from tests.support.lazy import tf_roi

_MERGES = ("union", "mean", "best")


@dataclasses.dataclass
class MergeCase(Case):
    plain: suppression.SuppressionCase  # What must be kept.
    merge: str

    @property
    def dtype(self):
        return self.plain.dtype

    @property
    def settings(self):
        """Those of the reference."""
        names = {"iou_mode": "mode", "iou_threshold": "threshold"}
        own = {names.get(name, name): value for name, value in self.plain.settings.items()}
        return own | {"merge": self.merge}

    @property
    def all_settings(self):
        types = {"box_format": self.plain.box_format, "index_dtype": self.plain.index_dtype}
        return self.settings | types

    def arguments(self, tensor):
        return self.plain.arguments(tensor)

    def call(self, boxes, scores, integers):
        return tf_roi.merge_boxes(boxes, scores, **integers, **self.all_settings)

    @memo.shared_property
    def expected(self):
        plain = self.plain
        images, rows, _ = plain.scores.shape
        boxes = np.zeros((images, self.settings["max_detections"], plain.boxes.shape[-1]))
        groups = np.full((images, rows), -1, plain.index_dtype)
        for image in range(images):
            count = rows if plain.counts is None else plain.counts[image]
            given = [x[image, :count].astype(self.dtype) for x in (plain.boxes, plain.scores)]
            labels = plain.labels
            labels = None if labels is None else np.broadcast_to(labels, (images, rows))[image]
            merged, groups[image, :count] = detection.merge(*given, labels, **self.settings)
            boxes[image, : len(merged)] = merged
        results = formats.from_xyxy(boxes, plain.box_format), groups
        return [x[0] for x in results] if plain.ranks[0] == 2 else results

    def check(self, boxes, scores, labels, indices, counts, groups):
        self.plain.check(self.plain.expected[0], scores, labels, indices, counts)
        np.testing.assert_array_equal(groups, self.expected[1], strict=True)
        expected = self.expected[0].astype(self.dtype)
        noise = 8 * np.finfo(self.dtype).eps * np.abs(expected).max(initial=0)
        np.testing.assert_allclose(boxes, expected, 0, noise * (self.merge == "mean"))


def of(case, merge, mode="ios"):
    """With the first class alone, and the settings that merging has."""
    shared = ("max_detections", "iou_threshold", "score_threshold", "across_classes")
    settings = {name: case.settings[name] for name in shared if name in case.settings}
    rank = min(case.ranks[0], 3)
    plain = dataclasses.replace(
        case,
        boxes=case.boxes[:, :, :1],
        scores=case.scores[:, :, :1],
        settings=settings | {"iou_mode": mode},
        ranks=(rank, rank - 1),
        has_gradient=False,
    )
    return MergeCase(plain, "best" if case.box_format in formats.ROTATED_FORMATS else merge)


def crowd(images, rows, merge, span=60, max_detections=3):
    return of(suppression.crowd(images, rows, 1, span, max_detections=max_detections), merge)


@functools.cache
def cases():
    modes = ("ios", "iou")
    random = {
        f"random_{seed}": of(suppression.random_case(seed), _MERGES[seed % 3], modes[seed // 3 % 2])
        for seed in range(32)
    }
    kinds = {
        name: of(case, _MERGES[seed // 3 % 2], modes[seed in (1, 5)])
        for seed, (name, case) in enumerate(map(suppression.other_kind, range(12)))
    }
    edges = {
        "no_images": crowd(0, 4, "union"),
        "no_boxes": crowd(2, 0, "mean"),
        "no_detections": crowd(2, 4, "union", max_detections=0),
        # Suppressors lie in several leaves, and the first is not always in the first.
        "crowd": crowd(1, 1300, "mean", 90, max_detections=200),
    }
    return random | kinds | edges
