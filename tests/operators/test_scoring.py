"""The metric's numbers, against pycocotools, and every form of its arguments."""

import json
import tracemalloc
import warnings

import keras
import numpy as np
import pytest
import tensorflow as tf

import tf_roi
from harness import coco
from tests.cases import scoring
from tests.reference import boxes as formats
from tf_roi.metrics import MeanAveragePrecision

pytestmark = pytest.mark.filterwarnings("ignore:An image has")
CASES = scoring.cases()


def numbers_of(metric):
    return {name: float(value) for name, value in metric.result().items()}


def score(case, truth=None, found=None, **changes):
    metric = MeanAveragePrecision(**case.all_settings | changes)
    metric.update_state(truth or case.truth, found or case.found)
    return metric


def assert_scores(metric, case):
    assert list(metric.result()) == list(case.expected)
    assert numbers_of(metric) == pytest.approx(case.expected, rel=0, abs=1e-6)


def part(batch, rows):
    return {name: values[rows] for name, values in batch.items()}


@pytest.mark.parametrize("name", CASES)
def test_the_numbers_are_pycocotools(name):
    assert_scores(score(CASES[name]), CASES[name])


def test_the_cases_are_not_trivial():
    for kind in scoring.BOX_FORMATS:
        own = [case.expected for case in CASES.values() if case.kind == kind]
        for name in coco.NAMES:
            assert any(0 < numbers.get(name, 0) < 1 for numbers in own), (kind, name)


@pytest.mark.parametrize("name", ["boxes_1", "boxes_2", "masks_1"])
def test_images_one_by_one_with_results_between_and_after_a_reset(name):
    case = CASES[name]
    metric = score(CASES[name.replace("_", "_1")], **case.all_settings)
    metric.reset_state()
    for image in range(len(case.truth["labels"])):
        metric(part(case.truth, image), part(case.found, image))
    assert_scores(metric, case)


def test_each_class_and_its_curve():
    case = CASES["boxes_2"]
    metric, labels = score(case), case.evaluation.params.catIds
    curves, numbers = metric.precision_curves(), metric.result_by_class()
    assert list(curves) == list(numbers) == [0, 1, 5]
    for label, curve in curves.items():
        expected = case.evaluation.eval["precision"][:, :, labels.index(label), 0, -1]
        np.testing.assert_allclose(curve, expected, 0, 1e-12)
        assert numbers[label]["AP"] == pytest.approx(expected.mean())
        assert numbers[label]["AP75"] == pytest.approx(expected[5].mean())


@pytest.mark.parametrize("box_format", formats.ALL_FORMATS)
def test_every_format(box_format):
    case = CASES["boxes_1"]

    def converted(batch):
        low, sides = np.split(np.float64(batch["boxes"]), 2, -1)
        return batch | {"boxes": formats.from_xyxy(np.dstack([low, low + sides]), box_format)}

    metric = score(case, converted(case.truth), converted(case.found), box_format=box_format)
    unknown = {x: -1 for x in coco.NAMES if "_" in x and box_format.startswith("rel_")}
    assert numbers_of(metric) == pytest.approx(case.expected | unknown)


def as_ragged(batch):
    return {name: tf.ragged.boolean_mask(x, batch["labels"] >= 0) for name, x in batch.items()}


def with_counts(batch):
    """Its padding holds junk."""
    dense = {name: x.to_tensor().numpy() for name, x in as_ragged(batch).items()}
    counts = (batch["labels"] >= 0).sum(1)
    is_padding = np.arange(dense["labels"].shape[1]) >= counts[:, None]
    boxes = np.where(is_padding[..., None], np.nan, dense["boxes"])
    return boxes, np.where(is_padding, np.nan, dense["scores"]), dense["labels"], counts


def as_detections(batch):
    boxes, scores, labels, counts = with_counts(batch)
    return tf_roi.Detections(boxes, scores, labels, labels, counts)


def as_keras_hub(batch):
    names = "boxes", "confidence", "labels", "num_detections"
    return dict(zip(names, with_counts(batch), strict=True))


def as_floats(batch):
    return {name: tf.cast(x, tf.float32) for name, x in batch.items()}


def as_lists(batch):
    return {name: x.tolist() for name, x in batch.items()}


@pytest.mark.parametrize("wrap", [lambda function: function, tf.function], ids=["eager", "graph"])
@pytest.mark.parametrize(
    ("name", "true_form", "found_form"),
    [
        ("boxes_1", as_ragged, as_detections),
        ("boxes_2", as_floats, as_keras_hub),
        ("boxes_10", as_lists, as_ragged),
        ("masks_1", as_ragged, as_floats),
    ],
)
def test_forms_of_the_arguments(name, true_form, found_form, wrap):
    case = CASES[name]
    metric = score(case)
    truth, found = true_form(case.truth), found_form(case.found)

    @wrap
    def step():
        metric.reset_state()
        return metric(truth, found)

    assert {name: float(x) for name, x in step().items()} == pytest.approx(case.expected)


def test_masks_as_run_lengths():
    case = CASES["masks_2"]
    truth, found = (x | {"masks": scoring.encoded(x["masks"])} for x in (case.truth, case.found))
    assert_scores(score(case, found=found), case)
    truth["masks"] = json.loads(json.dumps(truth["masks"], default=bytes.decode))
    assert_scores(score(case, truth, found), case)


def test_small_masks_are_pasted():
    given = CASES["masks_4"]
    small = np.random.default_rng(0).uniform(0.4, 1, (*given.found["labels"].shape, 5, 7))
    planes = tf_roi.paste_masks(small, given.found["boxes"], scoring.IMAGE_SIZE, box_format="xywh")
    found = given.found | {"masks": planes.numpy()}
    case = scoring.ScoringCase("masks", given.truth, found, given.settings)
    assert case.expected["AP"] > 0.02
    assert_scores(score(case, found=found | {"masks": small}), case)


def test_small_masks_get_no_plane():
    """Their planes would take 160 GB."""
    bitmap, rows = np.zeros((1, 4000, 4000), bool), 10_000
    bitmap[0, 10:30, 3970:3990] = True
    truth = {"boxes": [[0, 0, 1, 1]], "labels": [0], "masks": bitmap}
    found = {"boxes": np.tile([3970, 10, 3990, 30], (rows, 1)), "masks": np.ones((rows, 4, 4))}
    metric = MeanAveragePrecision(box_format="xyxy", of="masks")
    metric.update_state(truth, found | {"labels": np.zeros(rows), "scores": np.ones(rows)})
    assert metric.result()["AP75"] == 1


def test_its_state_is_linear_in_the_real_detections():
    found = {"boxes": np.ones((4, 5000, 4)), "scores": np.ones((4, 5000))}
    found["labels"] = np.tile(np.where(np.arange(5000) < 100, 0, -1), (4, 1))
    truth = {"boxes": np.ones((4, 5, 4)), "labels": np.zeros((4, 5))}
    metric = MeanAveragePrecision(box_format="xywh")
    metric(truth, found)
    tracemalloc.start()
    for _ in range(100):
        metric.update_state(truth, found)
    held, _ = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert 40 < held / (100 * 400) < 60


@pytest.mark.parametrize("of", ["boxes", "masks"])
def test_without_objects_every_number_is_minus_one(of):
    metric = MeanAveragePrecision(box_format="xyxy", of=of)
    expected = dict.fromkeys(coco.NAMES, -1)
    assert (numbers_of(metric), metric.result_by_class()) == (expected, {})
    nothing = {"boxes": [[]], "labels": [[]], "scores": [[]], "masks": [[]]}
    metric.update_state(nothing, nothing)
    assert (numbers_of(metric), metric.precision_curves()) == (expected, {})


def test_more_objects_than_detections_that_count_warn_once():
    boxes = np.arange(150.0)[:, None] + [0, 0, 1, 1]
    batch = {"boxes": boxes, "labels": np.zeros(150), "scores": np.ones(150)}
    capped, free = (MeanAveragePrecision(box_format="xyxy", max_detections=x) for x in (100, 150))
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        for metric in (capped, capped, free):
            metric.update_state(batch, batch)
    assert [str(x.message)[:30] for x in caught] == ["An image has 150 true objects "]
    assert (numbers_of(capped)["AP50"], numbers_of(free)["AP"]) == (pytest.approx(67 / 101), 1)


def test_its_config_rebuilds_it():
    case, own = CASES["boxes_13"], {"area_ranges": {"tiny": (0, 9), "vast": (99, np.inf)}}
    metric = score(case, name="mean_ap", **own)
    again = keras.metrics.deserialize(json.loads(json.dumps(keras.metrics.serialize(metric))))
    again.update_state(case.truth, case.found)
    assert (again.name, numbers_of(again)) == ("mean_ap", numbers_of(metric))
    assert {"AP_vast", "AR_tiny", "AR7"} < set(again.result())
