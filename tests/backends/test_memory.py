"""What the CPU kernels take beyond their results, and what they keep."""

import json

import pytest

from tests import records
from tests.draws import Draw
from tests.support import processes

MEGABYTE = 1 << 20
# With these, freed memory goes back to the system, so that every allocation shows.
PLAIN_MEMORY = {
    "CUDA_VISIBLE_DEVICES": "",
    "TF_ENABLE_ONEDNN_OPTS": "0",
    "MALLOC_MMAP_THRESHOLD_": "65536",
}


def measure(name, **environment):
    code = f"import json; from tests.support import memory; print(json.dumps(memory.{name}()))"
    return json.loads(processes.run_python(code, fresh=True, **PLAIN_MEMORY | environment))


def test_without_the_cache_scratch_is_small_and_nothing_is_kept():
    found = measure("scratch", TF_ROI_CACHE_MB="0")
    assert len(found) == 4
    assert all(-0.02 < own["scratch_share"] < 0.1 for own in found), found
    assert all(own["kept"] < 4 * MEGABYTE for own in found), found


def test_suppression_matching_pasting_and_overlap_take_linear_memory():
    found = measure("detection_peaks", TF_ROI_CACHE_MB="0")
    print(found)
    assert len(found) == 4
    assert all(0.1 < share < 1.5 for share in found), found


def test_backward_passes_keep_to_their_records_bounds():
    found = measure("backward_peaks", TF_ROI_CACHE_MB="0")
    print(found)
    for record in records.ALL:
        if record.backward:
            assert max(found[record.name]) < record.backward.most_memory, (record.name, found)
        else:
            assert not any(draw(Draw(0)).sources for draw in record.draws.values())


def test_result_cache():
    found = measure("cache", TF_ROI_CACHE_MB="100")
    assert found["values_are_right"]
    assert found["fresh"] > 35 * MEGABYTE
    assert found["reused"] < 4 * MEGABYTE
    assert found["kept"] < 104 * MEGABYTE


@pytest.mark.parametrize("calls", [3_000, pytest.param(100_000, marks=pytest.mark.slow)])
def test_many_calls_leave_memory_flat(calls):
    code = f"from tests.support import memory; print(memory.growth({calls}))"
    growth = int(processes.run_python(code, CUDA_VISIBLE_DEVICES=""))
    print(f"{growth} bytes")
    assert growth < 64 << 10  # The smallest leak, 32 bytes in each call, would be more.
