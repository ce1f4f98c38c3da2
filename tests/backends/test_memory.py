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


def test_without_the_cache_each_pass_keeps_to_its_record_s_bound_and_nothing_is_kept():
    found = measure("of_records", TF_ROI_CACHE_MB="0")
    print(*found, sep="\n")
    for own in found:
        tensors = own["inputs"] + own["forward"][1]
        for name in own["most"].keys() & own.keys():
            peak, results = own[name]
            assert -0.05 < (peak - results) / tensors < own["most"][name], (name, own)
        assert own["kept"] < 4 * MEGABYTE, own


@pytest.mark.parametrize("record", records.ALL, ids=lambda record: record.name)
def test_every_backward_pass_has_a_bound(record):
    is_differentiable = any(
        x(Draw(seed)).sources for x in record.draws.values() for seed in range(9)
    )
    assert any(own.call.sources for own in record.memory()) == is_differentiable


@pytest.mark.only_for
def test_result_cache():
    found = measure("cache", TF_ROI_CACHE_MB="100")
    assert found["values_are_right"]
    assert found["fresh"] > 35 * MEGABYTE
    assert found["reused"] < 4 * MEGABYTE
    assert found["kept"] < 104 * MEGABYTE


@pytest.mark.parametrize("calls", [3_000, pytest.param(100_000, marks=pytest.mark.slow)])
@pytest.mark.only_for
def test_many_calls_leave_memory_flat(calls):
    code = f"from tests.support import memory; print(memory.growth({calls}))"
    # Each thread keeps some freed blocks for itself, and malloc counts those as in use.
    no_caches = {"GLIBC_TUNABLES": "glibc.malloc.tcache_count=0"}
    growth = int(processes.run_python(code, fresh=True, CUDA_VISIBLE_DEVICES="", **no_caches))
    print(f"{growth} bytes")
    assert growth < 8 << 10  # The smallest leak, 32 bytes in each run of the graph, would be more.
