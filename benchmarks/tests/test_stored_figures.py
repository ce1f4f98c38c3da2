"""The stored CPU figures: their rules, `--compare`, and the docs that are made from them."""

import json
from pathlib import Path

import pytest

from benchmarks import figures, operators, tables
from benchmarks.report import Row

FILES = sorted((Path(__file__).parents[1] / "stored").glob("*_threads.json"))


def test_no_backward_row_takes_ten_times_its_forward_row():
    rows = [(path.stem, row) for path in FILES for row in json.loads(path.read_text())]
    forward, both = (
        {(cpu, x["workload"]): x["seconds"]["tf_roi"] for cpu, x in rows if x["backward"] == way}
        for way in (False, True)
    )
    ratios = {name: both[name] / forward[name] for name in forward.keys() & both.keys()}
    assert max(ratios.values()) < 10, ratios


def row_of(name, ours, peer=4.0, floor=1.0, **more):
    return Row(name, False, {"tf_roi": ours, "OpenCV": peer, "Memory floor": floor}, **more)


def test_compare_fails_for_the_rows_that_lost_to_both_the_floor_and_their_peers(tmp_path):
    path = tmp_path / "stored.json"
    figures.store([row_of(name, 2.0) for name in ("slower", "noise", "busy", "new_peer")], path)
    same = [row_of("noise", 2.2), row_of("busy", 6.0, 12.0, 3.0), row_of("new_peer", 2.0, 1.0)]
    figures.conclude(same, path, compares=True, stores=False)
    with pytest.raises(SystemExit, match=r"^Slower than the stored figures:\nslower: 1.50 [^\n]*$"):
        figures.conclude([row_of("slower", 3.0), *same], path, compares=True, stores=True)
    assert figures.load(path)["slower"].seconds["tf_roi"] == 3
    with pytest.raises(SystemExit, match="has no unknown"):
        figures.conclude([row_of("unknown", 2.0)], path, compares=True, stores=False)


def test_a_peer_whose_result_differs_is_in_no_range():
    rows = [row_of("nms_a", 8.0), row_of("nms_b", 2.0), row_of("nms_c", 0.1, differing=["OpenCV"])]
    assert "| Suppression | **0.5** to 2.0 |  |" in tables.ranges(rows)


def test_the_docs_have_every_row_of_the_stored_run():
    rows = figures.load(tables.RUN).values()
    assert {"align_box", "nms_yolo"} <= {row.workload for row in rows} <= set(operators.TASKS)
    pages = [path.read_text() for path in tables.PAGES]
    assert list(map(tables.rewritten, pages)) == pages, "run python -m benchmarks.tables"
    assert [row.title for row in rows if pages[1].count(f"| {row.title} |") == 0] == []
