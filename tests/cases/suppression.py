"""Cases of suppression. Boxes and scores take few values, so that IoUs and scores often tie."""

import dataclasses
import functools

import numpy as np

from tests.cases import Case, memo, rotated
from tests.reference import boxes as formats
from tests.reference import detection
from tests.support.lazy import tf_roi


def grid_boxes(rng, shape, span=12, sides=6):
    """xyxy, in whole numbers. Some have no area."""
    low = rng.integers(-3, span, (*shape, 2))
    return np.float64(np.concatenate([low, low + rng.integers(0, sides + 1, low.shape)], -1))


@dataclasses.dataclass
class SuppressionCase(Case):
    boxes: np.ndarray  # [B, N, 1 or C, 4], xyxy.
    scores: np.ndarray  # [B, N, C]
    settings: dict  # Those of the reference.
    labels: np.ndarray = None  # [B, N] or [N]
    counts: np.ndarray = None
    ranks: tuple = (4, 3)  # Of the boxes and the scores, as they are passed.
    box_format: str = "xyxy"
    dtype: str = "float32"
    index_dtype: str = "int64"
    has_gradient: bool = False

    @property
    def all_settings(self):
        return self.settings | {"box_format": self.box_format, "index_dtype": self.index_dtype}

    @property
    def upstream(self):
        if self.has_gradient:
            return np.random.default_rng(1).integers(-8, 9, self.expected[0].shape)

    def arguments(self, tensor):
        with np.errstate(invalid="ignore"):
            boxes, scores = formats.from_xyxy(self.boxes, self.box_format), self.scores
        boxes = boxes if self.ranks[0] == 4 else boxes[:, :, 0]
        boxes, scores = (boxes[0], scores[0]) if self.ranks[0] == 2 else (boxes, scores)
        scores = scores if scores.ndim == self.ranks[1] else scores[..., 0]
        integers = {"labels": self.labels, "boxes_per_image": self.counts}
        return [
            tensor(boxes, self.dtype),
            tensor(scores, self.dtype),
            {name: tensor(x, self.index_dtype) for name, x in integers.items() if x is not None},
        ]

    def call(self, boxes, scores, integers):
        return tf_roi.non_max_suppression(boxes, scores, **integers, **self.all_settings)

    @memo.shared_property
    def expected(self):
        """The results, and then the class of each."""
        images, rows, _ = self.scores.shape
        slots = images, self.settings["max_detections"]
        boxes, scores, counts = (
            np.zeros((*slots, self.boxes.shape[-1])),
            np.zeros(slots),
            np.zeros(images, int),
        )
        labels, indices, classes = np.full((3, *slots), -1)
        for image in range(images):
            count = rows if self.counts is None else self.counts[image]
            given = [x[image, :count].astype(self.dtype) for x in (self.boxes, self.scores)]
            own = (
                None if self.labels is None else np.broadcast_to(self.labels, (images, rows))[image]
            )
            for slot, (row, number, *rest) in enumerate(
                detection.suppress(*given, own, **self.settings)
            ):
                at = image, slot
                indices[at], classes[at], labels[at], scores[at] = row, number, *rest
                boxes[at] = self.boxes[image, row, number % self.boxes.shape[2]]
                counts[image] += 1
        results = (
            formats.from_xyxy(boxes, self.box_format).astype(self.dtype),
            scores,
            labels,
            indices,
            counts,
            classes,
        )
        return [x[0] for x in results] if self.ranks[0] == 2 else results

    def check(self, boxes, scores, labels, indices, counts, gradient=None):
        for found, expected in zip((labels, indices, counts), self.expected[2:5], strict=True):
            np.testing.assert_array_equal(
                found, np.asarray(expected, self.index_dtype), strict=True
            )
        np.testing.assert_array_equal(boxes, self.expected[0])
        noise = 8 * np.finfo(self.dtype).eps if self.settings.get("soft_sigma") else 0
        noise *= 8 if self.box_format in formats.ROTATED_FORMATS else 1  # From the IoUs.
        np.testing.assert_allclose(scores, self.expected[1], noise)
        if gradient is not None:
            expected, shape = np.zeros(self.boxes.shape), (len(self.boxes), indices.shape[-1])
            rows, classes = indices.reshape(shape), self.expected[5].reshape(shape)
            for at in zip(*np.nonzero(rows >= 0), strict=True):
                place = at[0], rows[at], classes[at] % self.boxes.shape[2]
                expected[place] += self.upstream.reshape(*shape, self.boxes.shape[-1])[at]
            np.testing.assert_array_equal(gradient, expected.reshape(gradient.shape))


# The ranks of the boxes and the scores; whether each class has its box; and the labels' rank.
_FORMS = [
    ((3, 3), False, 0),
    ((4, 3), True, 0),
    ((3, 2), False, 2),
    ((2, 1), False, 1),
    ((3, 2), False, 0),
    ((4, 3), False, 0),
    ((2, 2), False, 0),
    ((3, 2), False, 1),
]


def random_case(seed):
    rng = np.random.default_rng(seed)
    ranks, has_class_boxes, labels_rank = _FORMS[seed % len(_FORMS)]
    images, rows = 1 if ranks[0] == 2 else rng.integers(1, 4), rng.integers(5, 70)
    classes = rng.choice([2, 3, 19]) if ranks[1] >= min(ranks[0], 3) else 1
    boxes = grid_boxes(rng, (images, rows, classes if has_class_boxes else 1))
    is_soft = seed % 5 == 2
    # Decayed scores are equal only by chance, and then rounding chooses among them.
    scores = rng.uniform(-0.2, 1, (images, rows, classes))
    scores = scores if is_soft else np.round(scores * 8) / 8
    if seed % 3 == 1:
        for array in (boxes, scores):
            is_odd = rng.random(array.shape) < 0.04
            array[is_odd] = rng.choice([np.nan, np.inf, -np.inf], is_odd.sum())

    def sometimes(*values):
        return values[rng.integers(len(values))]

    settings = {
        "max_detections": sometimes(7, 30, 60),
        "iou_threshold": sometimes(0, 0.2, 0.25, 1 / 3, 0.5, 0.5, 1),
        "score_threshold": sometimes(None, None, 0.0, 0.25, -0.125),
        "best_class_only": sometimes(False, False, True),
        "across_classes": sometimes(False, False, True),
        "max_candidates": sometimes(None, None, 20),
        "max_per_class": sometimes(None, None, 1, 4),
        "soft_sigma": 0.3 * is_soft,
    }
    labels = rng.choice([-1, 0, 1, 7, 2**31 - 1], (images, rows)[-labels_rank:])
    return SuppressionCase(
        boxes,
        scores,
        settings,
        labels if labels_rank else None,
        rng.integers(0, rows + 1, images) if ranks[0] > 2 and rng.random() < 0.4 else None,
        ranks,
        str(rng.choice(formats.ALL_FORMATS)),
        "float64" if seed % 4 == 3 else "float32",
        "int32" if seed % 7 == 5 else "int64",
        has_gradient=seed >= 10,
    )


def other_kind(seed):
    """The first ones keep enough boxes of one label to fill several leaves."""
    rng, (name, box_format, draw) = np.random.default_rng(seed), rotated.kind_of(seed)
    rows, classes = (300, 1) if seed < 3 else (30, 2)
    boxes = draw(rng, (2, rows, classes))
    boxes[:, :9, :, -1] = np.nan
    settings = {
        "max_detections": 70,
        "iou_threshold": (0.2, 0)[seed == 4],
        "soft_sigma": 0.3 * (seed > 5),
    }
    own = {
        "box_format": box_format,
        "dtype": ("float32", "float64")[seed % 4 == 3],
        "has_gradient": seed > 2,
    }
    return name, SuppressionCase(boxes, rng.random((2, rows, classes)), settings, **own)


def crowd(images, rows, classes, span=60, **settings):
    rng = np.random.default_rng(rows)
    scores = rng.integers(0, 500, (images, rows, classes)) / 512
    return SuppressionCase(grid_boxes(rng, (images, rows, 1), span, 14), scores, settings)


def _over_the_smaller(name, case):
    return f"ios_{name}", dataclasses.replace(case, settings=case.settings | {"iou_mode": "ios"})


def _of_shape(images, rows, classes, **settings):
    return crowd(images, rows, classes, **{"max_detections": 3} | settings)


@functools.cache
def cases():
    # The first scan takes only the best scores. Here they suppress each other, so it takes two.
    deep = crowd(1, 1700, 80, max_detections=6, across_classes=True, score_threshold=0.9)
    deep.boxes[0, 8:] = [0, 0, 9, 9]
    deep.scores[0, :8] *= 0.92
    soft = crowd(1, 700, 1, max_detections=25, soft_sigma=0.5, score_threshold=0.1)
    soft.scores[0, :, 0] = np.random.default_rng(0).random(700)
    return (
        {f"random_{seed}": random_case(seed) for seed in range(80)}
        | dict(map(other_kind, range(9)))
        | dict(_over_the_smaller(f"random_{seed}", random_case(seed)) for seed in range(13))
        | dict(_over_the_smaller(*other_kind(seed)) for seed in (0, 1, 2, 6, 8))
        | dict([_over_the_smaller("crowd", crowd(1, 1300, 1, 200, max_detections=900))])
        | {
            "no_images": _of_shape(0, 4, 2),
            "no_boxes": _of_shape(2, 0, 2),
            "no_classes": _of_shape(2, 4, 0),
            "no_classes_of_best": _of_shape(2, 4, 0, best_class_only=True),
            "no_detections": _of_shape(2, 4, 2, max_detections=0),
            "no_candidates": _of_shape(2, 4, 2, max_candidates=0),
            "none_of_a_class": _of_shape(2, 4, 2, max_per_class=0),
            "crowd": crowd(1, 1300, 1, max_detections=900, iou_threshold=0.4),
            "crowd_of_classes": crowd(2, 200, 6, max_detections=400, max_per_class=70),
            "crowd_soft": soft,
            "second_scan": deep,
        }
    )


@functools.cache
def cuda_cases():
    """Those that reach a rare kernel or path on a GPU, and are nothing special elsewhere."""
    rng = np.random.default_rng(0)
    # Each suppresses the next, so that no fate is known before that of the one before.
    chain = crowd(1, 600, 1, max_detections=600)
    chain.boxes[0, :, 0] = np.arange(600)[:, None] * [1, 0, 1, 0] + [0, 0, 4, 4]
    chain.scores[0, :, 0] = np.linspace(1, 0.1, 600)
    # The best candidates fade below later ones, which are let in when many boxes have been kept.
    fading = crowd(1, 600, 3, 12, max_detections=45, soft_sigma=0.05, max_per_class=20)
    fading.scores[:] = rng.uniform(0.9, 1, fading.scores.shape)
    # Runs of chunks in which every candidate is out, before some that are kept and at the end.
    gaps = crowd(2, 2400, 1, 200, max_detections=60, max_per_class=9, across_classes=True)
    gaps.scores[:], gaps.labels = np.linspace(1, 0.1, 2400)[:, None], np.zeros(2400, int)
    gaps.labels[[5, 300, 1300, 1301, 1600]] = 1
    gaps.boxes[1, 2:] = np.where(gaps.labels[2:, None, None], gaps.boxes[1, 2:], [0, 0, 9, 9])
    cuboids = rotated.random_cuboids(rng, (2, 300, 1)), rng.random((2, 300, 1))
    wide = {"box_format": "xyzxyz", "dtype": "float64"}
    turned = rotated.random_boxes(rng, (1, 280, 1), 40), rng.random((1, 280, 2))
    limits = {"max_detections": 90, "max_per_class": 40, "across_classes": True}
    return {
        "chain": chain,
        "empty_chunks": dataclasses.replace(gaps, ranks=(3, 2)),
        "fading": fading,
        "cuboids_hard": SuppressionCase(*cuboids, {"max_detections": 300}, **wide),
        "cuboids_soft": SuppressionCase(*cuboids, {"max_detections": 9, "soft_sigma": 0.3}, **wide),
        "chunks_rotated": SuppressionCase(
            *turned, limits | {"iou_threshold": 0.3}, box_format=formats.ROTATED_FORMATS[0]
        ),
        "many_chunks": crowd(3, 2600, 1, 90, max_detections=2600, iou_threshold=0.2),
    }
