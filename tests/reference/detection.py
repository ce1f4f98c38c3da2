"""Overlap, suppression, merging, matching and pasting, on xyxy boxes, xyzxyz, or rotated ones.

Choices depend on how an IoU is rounded, so these work in the type of their input.
"""

import numpy as np

from tests.reference import rotated


def _area(low, high):
    return np.prod(np.clip(high - low, 0, None), axis=-1)


def _size(boxes):
    if boxes.shape[-1] == 5:
        return _area(0, np.float64(boxes[..., 2:4]))
    return _area(*np.split(boxes, 2, -1))


def _share(part, whole):
    return np.divide(part, whole, out=np.zeros_like(part + whole), where=whole != 0)


def overlap(a, b, mode="iou", weight=None):
    """Returns the measure. `weight` replaces ciou's, which a gradient holds constant."""
    with np.errstate(all="ignore"):
        values = _finite_overlap(*np.broadcast_arrays(a, b), mode, weight)
    return np.where(np.isfinite(a).all(-1) & np.isfinite(b).all(-1), values, np.nan)


def _finite_overlap(a, b, mode, weight):
    own, other, axes = _size(a), _size(b), a.shape[-1] // 2
    if a.shape[-1] == 5:
        common = rotated.intersection(a, b)
    else:
        common = _area(np.maximum(a, b)[..., :axes], np.minimum(a, b)[..., axes:])
    iou = _share(common, own + other - common)
    if mode in ("ioa", "ios"):
        return _share(common, own if mode == "ioa" else np.minimum(own, other))
    if mode == "iou":
        return iou
    hull = np.clip(np.maximum(a, b)[..., axes:] - np.minimum(a, b)[..., :axes], 0, None)
    if mode == "giou":
        return iou - _share(hull.prod(-1) - (own + other - common), hull.prod(-1))
    offset = (a[..., :2] + a[..., 2:]) / 2 - (b[..., :2] + b[..., 2:]) / 2
    diou = iou - (offset**2).sum(-1) / ((hull**2).sum(-1) + 1e-7)
    if mode == "diou":
        return diou
    return diou - (ciou_weight(a, b) if weight is None else weight) * _mismatch(a, b)


def _mismatch(a, b):
    sides = (np.clip(x[..., 2:] - x[..., :2], 0, None) for x in (a, b))
    return (np.subtract(*(np.arctan2(x[..., 0], x[..., 1]) for x in sides)) * 2 / np.pi) ** 2


def ciou_weight(a, b):
    return _mismatch(a, b) / (1 - overlap(a, b) + _mismatch(a, b) + 1e-7)


def _candidates(boxes, scores, labels, threshold, best_class_only):
    for row, own in enumerate(scores):
        classes = np.flatnonzero(~np.isnan(own))
        if best_class_only and len(classes):
            classes = classes[[np.argmax(own[classes])]]
        for number in classes:
            label = number if labels is None else labels[row]
            box = boxes[row, number % boxes.shape[1]]
            passes = threshold is None or own[number] > threshold
            if passes and label >= 0 and np.isfinite(box).all():
                yield row, number, label, box, own[number]


def suppress(
    boxes,
    scores,
    labels,
    max_detections,
    iou_threshold=0.5,
    score_threshold=None,
    best_class_only=False,
    across_classes=False,
    max_candidates=None,
    max_per_class=None,
    soft_sigma=0,
    iou_mode="iou",
):
    """One image's (row, class, label, score), from boxes [N, 1 or C, 4] and scores [N, C]."""
    real = scores.dtype.type
    threshold = None if score_threshold is None else real(score_threshold)
    found = _candidates(boxes, scores, labels, threshold, best_class_only)
    found = sorted(sorted(found, key=lambda x: -x[4])[:max_candidates], key=lambda x: x[:2])
    if not found:
        return []
    rows, classes, labels, boxes, scores = map(np.array, zip(*found, strict=True))
    left, kept = np.ones(len(rows), bool), []
    while left.any() and len(kept) < max_detections:
        best = np.flatnonzero(left)[np.argmax(scores[left])]
        left[best] = False
        if sum(x[2] == labels[best] for x in kept) == max_per_class:
            continue
        kept.append((rows[best], classes[best], labels[best], scores[best]))
        ious = overlap(boxes, boxes[best], iou_mode) * (across_classes | (labels == labels[best]))
        if soft_sigma:
            decay = np.exp(-(np.float64(ious) ** 2) / (2 * soft_sigma)).astype(real)
            scores = np.where(scores > 0, scores * decay, scores)
            left &= threshold is None or scores > threshold
        else:
            left &= ious <= real(iou_threshold)
    return kept


def merge(
    boxes,
    scores,
    labels,
    max_detections,
    mode="ios",
    threshold=0.5,
    merge="union",
    score_threshold=None,
    across_classes=False,
):
    """One image's merged boxes and each row's group, from boxes [N, 1, 4] and scores [N, 1]."""
    real = scores.dtype.type
    least = None if score_threshold is None else real(score_threshold)
    rows = [x[0] for x in _candidates(boxes, scores, labels, least, False)]
    boxes, scores, leaders, groups = boxes[:, 0], scores[:, 0], [], np.full(len(boxes), -1)
    for row in sorted(rows, key=lambda row: -scores[row]):
        suppress = overlap(boxes[row], boxes[leaders], mode) > real(threshold)
        if labels is not None and not across_classes:
            suppress &= labels[leaders] == labels[row]
        if suppress.any():
            groups[row] = np.argmax(suppress)
        elif len(leaders) < max_detections:
            groups[row] = len(leaders)
            leaders.append(row)
    merged = np.float64(boxes[leaders])
    for slot in range(len(leaders)):
        low, high = np.array_split(boxes[groups == slot], 2, -1)
        weighs = (groups == slot) & (scores > 0) & np.isfinite(scores)
        if merge == "union":
            merged[slot] = *low.min(0), *high.max(0)
        elif merge == "mean" and weighs.any():
            merged[slot] = np.average(np.float64(boxes[weighs]), 0, scores[weighs])
    return merged, groups


def match(anchors, boxes, thresholds, keep_best):
    """One image's indices, states and IoUs."""
    matrix = overlap(anchors[:, None], boxes[None]).astype(anchors.dtype)
    if not _size(boxes).any():
        return np.zeros((3, len(anchors)))
    ious, (low, high) = matrix.max(1), np.asarray(thresholds, anchors.dtype)
    states = np.select([ious >= high, ious < low], [1, 0], -1)
    if keep_best:
        states[((matrix == matrix.max(0, initial=0)) & (matrix > 0)).any(1)] = 1
    return matrix.argmax(1), states, ious


def paste_weights(low, high, cells, pixels):
    """[pixels, cells]: what each pixel takes of each cell, along one axis."""
    position = (np.arange(pixels) + 0.5 - low) * cells / (high - low) - 0.5
    return np.clip(1 - np.abs(position[:, None] - np.arange(cells)), 0, None)


def sample_matches(states, count, seed, max_object_share=0.5):
    """For one seed and every image, in Python's own integers."""
    primes = (2_147_483_647, 1_779_033_703, 2_038_074_743)

    def scramble(value, keys):
        for key, prime in zip(keys, primes, strict=True):
            value = (value**2 + key) % prime
        return value

    first, second = (int(x) % primes[0] for x in seed)
    indices, kinds = np.zeros((len(states), count), int), np.full((len(states), count), -1)
    for image, own in enumerate(states):
        keys = [(48_271 * first + 69_621 * image + 16_807 * second) % primes[0]]
        for constant in (1_013_904_223, 1_541_459_225, 1_359_893_119):
            keys.append(scramble(keys[-1], (first + constant, second + image, constant)))
        lots = np.float32([scramble(keys[0] % 2**29 + i, keys[1:]) for i in range(len(own))])
        order = np.argsort(-lots, kind="stable")
        objects = order[own[order] > 0][: int(count * max_object_share)]
        drawn = np.r_[objects, order[own[order] == 0]][:count]
        indices[image, : len(drawn)], kinds[image, : len(drawn)] = drawn, own[drawn] > 0
    return indices, kinds, (kinds >= 0).sum(1)
