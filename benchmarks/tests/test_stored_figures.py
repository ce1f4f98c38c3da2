"""Rules that the stored CPU figures keep."""

import json
from pathlib import Path

FILES = sorted((Path(__file__).parents[1] / "stored").glob("*_threads.json"))


def test_no_backward_row_takes_ten_times_its_forward_row():
    rows = [(path.stem, row) for path in FILES for row in json.loads(path.read_text())]
    forward, both = (
        {(cpu, x["workload"]): x["seconds"]["tf_roi"] for cpu, x in rows if x["backward"] == way}
        for way in (False, True)
    )
    ratios = {name: both[name] / forward[name] for name in forward.keys() & both.keys()}
    assert max(ratios.values()) < 10, ratios
