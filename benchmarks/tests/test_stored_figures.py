"""Rules that the stored CPU figures keep."""

import json
from pathlib import Path

import pytest

FILES = sorted((Path(__file__).parents[1] / "stored").glob("*_threads.json"))


@pytest.mark.parametrize("path", FILES, ids=lambda path: path.stem)
def test_no_backward_row_takes_ten_times_its_forward_row(path):
    rows = json.loads(path.read_text())
    forward, both = (
        {x["workload"]: x["seconds"]["tf_roi"] for x in rows if x["backward"] == backward}
        for backward in (False, True)
    )
    ratios = {name: both[name] / forward[name] for name in forward.keys() & both.keys()}
    assert max(ratios.values()) < 10, ratios
