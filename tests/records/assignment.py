"""Optimal assignment, and the matching of queries."""

import numpy as np

from harness.raw_ops.assignment import raw_op
from tests.cases import assignment
from tests.draws import assignment as draws
from tests.draws import training
from tests.records._record import DATA, ROTATED, SHAPE, XYXY, Record, checks_of, refusals
from tests.support.lazy import keras, tf, tf_roi


def _run(case, device):
    costs, counts = case.arguments(device.upload)
    op = raw_op(costs, **counts, **case.settings)
    op()
    return [array.download() for array in op.outputs]


def _bad_counts_give_no_pairs(device):
    counts = {"row_counts": np.array([3, -1, 2, 2]), "column_counts": np.array([2, 2, 2**40, 2])}
    for found in _run(assignment.of_kind("tied", 4, 2, 2, counts=counts), device):
        assert (found >= 0).sum(1).tolist() == [0, 0, 0, 2]


def _backend_checks():
    found = checks_of(lambda case, device: case.check(*_run(case, device)), assignment.cases())
    return found | {"bad_counts": _bad_counts_give_no_pairs}


def _solve_with_unknown_sizes(costs):
    specs = [tf.TensorSpec([None, None], tf.uint8)]
    return tf.function(tf_roi.linear_assignment, specs)(costs)


def _probes():
    too_many = np.zeros((8193, 8192), np.uint8)
    rows = [
        ("shape", {"costs": [1.0, 2.0]}, SHAPE, r"costs has shape \(2,\).*rows, columns"),
        ("shape", {"row_counts": [1, 1]}, SHAPE, r"row_counts has shape \(2,\).*\(2, 3\)"),
        ("shape", {"column_counts": np.ones((1, 2, 3), int)}, SHAPE, "column_counts has shape"),
        ("type", {"row_counts": 1.5}, "TypeError", "row_counts.*integers"),
        ("type", {"costs": np.ones((2, 2), bool)}, "TypeError", "costs.*real numbers"),
        ("setting", {"max_cost": np.nan}, SHAPE, "max_cost is nan"),
        ("setting", {"index_dtype": "uint8"}, SHAPE, "index_dtype"),
        ("index", {"row_counts": [1, 5, 1]}, DATA, r"row_counts\[0, 1\] is 5.*0 to 4, the rows"),
        ("index", {"column_counts": [[5], [-1]]}, DATA, r"column_counts\[1, 0\] is -1"),
        ("limit", {"costs": too_many}, SHAPE, "at most 67108864 costs"),
    ]
    good = {"costs": np.ones((2, 3, 4, 5))}
    yield from refusals("linear_assignment", tf_roi.linear_assignment, good, rows)
    rows = [("limit", {"costs": too_many}, "InvalidArgumentError", "at most 67108864 costs")]
    yield from refusals("in a graph", _solve_with_unknown_sizes, {"costs": too_many[:2]}, rows)

    boxes, labels = np.ones((2, 3, 4)), np.zeros((2, 3), int)
    good = {"logits": np.ones((2, 6, 5)), "predicted": np.ones((2, 6, 4))}
    good |= {"boxes": boxes, "labels": labels} | XYXY
    rows = [
        ("shape", {"logits": np.ones((6, 5))}, SHAPE, r"logits has shape \(6, 5\)"),
        ("shape", {"logits": np.ones((2, 6, 0))}, SHAPE, "C above 0"),
        ("shape", {"predicted": np.ones((2, 5, 4))}, SHAPE, r"predicted has shape \(2, 5, 4\)"),
        ("shape", {"boxes": boxes[:1], "labels": labels[:1]}, SHAPE, r"boxes.*\(2, None, 4\)"),
        ("shape", {"labels": labels[:, :2]}, SHAPE, "one label for each box"),
        ("setting", {"labels": None}, SHAPE, "labels must come from exactly one place"),
        ("setting", {"boxes": {"boxes": boxes, "labels": labels}}, SHAPE, "exactly one place"),
        ("setting", {"groups": 4}, SHAPE, "groups is 4.*6 queries"),
        ("setting", {"class_cost": "sigmoid"}, SHAPE, "class_cost.*focal, softmax"),
        ("setting", {"l1_weight": -1}, SHAPE, "l1_weight is -1"),
        ("setting", ROTATED, SHAPE, "iou_mode is 'giou'"),
        ("index", {"labels": [[0, 0, 0], [0, 5, 0]]}, DATA, r"(?s)\[1,1\] = 5.*labels_must_be"),
    ]
    yield from refusals("match_queries", tf_roi.match_queries, good, rows)


def _program(maps, boxes):
    columns = tf_roi.linear_assignment(boxes[:, :, :2] * boxes[:, :, 2:], max_cost=50).columns
    return tf.cast(columns, maps.dtype)[:, :, None, None, None] * maps[:, None, :2, :2]


def _pairs(maps, boxes):
    return tuple(tf_roi.layers.LinearAssignment(maximize=True)(boxes[:, :, :2] * boxes[:, :, 2:]))


def _queries(maps, boxes):
    labels = keras.ops.cast(boxes[:, :2, 0] > 2, "int32")
    matcher = tf_roi.layers.QueryMatcher(iou_mode="diou", **XYXY)
    return tuple(matcher(boxes[..., 2:] / 4, boxes, boxes[:, :2] * 1.3, labels))


def _model(maps, boxes):
    found = _pairs(maps, boxes)[0] + _queries(maps, boxes)[1]
    return keras.ops.cast(found, "float32")[:, :, None, None, None] / 4


RECORDS = [
    Record(
        name="assignment",
        families=["assignment"],
        ops=["LinearAssignment"],
        cases=assignment.cases,
        kernel_edges=["no_problems", "no_rows", "no_rows_and_no_columns", "huge_float64"],
        stock_edges=["no_problems", "no_rows", "counts_turn_the_sides", "huge_float32"],
        large_cases=lambda: [assignment.of_kind("tied", 24, 300, 40)],
        backend_checks=_backend_checks,
        probes=_probes,
        program=_program,
        model=_model,
        exports=lambda: {"pairs": (_pairs, set()), "queries": (_queries, set())},
        draws={"pairs": draws.linear_assignment, "queries": draws.match_queries},
        memory=training.assignment,
        barrier_checks=["tall", "wide"],
    )
]
