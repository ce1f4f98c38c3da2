"""Beyond the CPU kernels' values: the same bits, any instruction set, little scratch."""

import platform
import re
import subprocess

import pytest

import tf_roi
from tests import helpers
from tf_roi._library import OP_NAMES

INSTRUCTION_SETS = ["baseline", "avx2", "avx512"]


def test_same_bits_for_any_thread_count():
    outputs = [
        helpers.run_python("from tests import digests; digests.main()", threads)
        for threads in (1, 2, 7)
    ]
    assert len(outputs[0].splitlines()) > 5
    assert outputs[0] == outputs[1] == outputs[2]


@pytest.mark.parametrize("name", INSTRUCTION_SETS[:-1])
def test_lower_instruction_set(name):
    """The rest of the suite covers the one in use."""
    if INSTRUCTION_SETS.index(name) >= INSTRUCTION_SETS.index(
        tf_roi.build_info()["instruction_set"]
    ):
        pytest.skip(f"{name} is not below the instruction set in use")
    code = f"""
        import sys, pytest, tf_roi
        assert tf_roi.build_info()["instruction_set"] == "{name}"
        sys.exit(pytest.main(["-q", "-p", "no:cacheprovider", "-m", "vector_loops", "tests"]))
    """
    helpers.run_python(code, TF_ROI_ISA=name)


@pytest.mark.skipif(platform.machine() != "x86_64", reason="only x86 has several builds")
def test_wide_instructions_stay_in_the_vector_loops():
    """The linker must not have given shared code the copy from an AVX build."""
    command = [
        "objdump",
        "--disassemble",
        "--demangle",
        "--no-show-raw-insn",
        tf_roi.library_path(),
    ]
    listing = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    functions = re.split(r"^[0-9a-f]+ <(.*)>:$", listing, flags=re.MULTILINE)[1:]
    wide = {
        name
        for name, code in zip(functions[::2], functions[1::2], strict=True)
        if re.search(r"\tv\w+ .*%[xyz]mm", code)
    }
    assert wide
    assert [name for name in wide if not re.search(r"\(anonymous namespace\)|::For<", name)] == []


def test_scratch_memory_is_small():
    code = """
        import re
        from pathlib import Path
        from benchmarks import tasks
        from benchmarks.peers import ours

        def kilobytes(field):
            return int(re.search(field + r":\\s*(\\d+)", Path("/proc/self/status").read_text())[1])

        ours.roi_align(tasks.make_task("align_small", True, 2))["channels_last"].run()
        for name in ("align_box", "align_fpn", "align_mask", "align_c4"):
            task = tasks.make_task(name, True, 2)
            run = ours.roi_align(task)["channels_last"].run
            Path("/proc/self/clear_refs").write_text("5")  # Resets the peak.
            before = kilobytes("VmRSS")
            run()
            maps_and_crops = sum(task.traffic()[0])
            print(name, (kilobytes("VmHWM") - before) * 1024 / maps_and_crops - 1)
    """
    # With these, freed memory goes back to the system, so the peak shows every allocation.
    output = helpers.run_python(code, TF_ENABLE_ONEDNN_OPTS="0", MALLOC_MMAP_THRESHOLD_="65536")
    print(output)
    shares = [float(line.split()[1]) for line in output.splitlines()]
    assert len(shares) == 4
    assert all(-0.02 < share < 0.1 for share in shares)


def test_spoilt_arguments_never_crash_a_raw_op():
    output = helpers.run_python(
        "from tests import mutations; mutations.main(100)", CUDA_VISIBLE_DEVICES=""
    )
    assert sorted(output.split()) == sorted(OP_NAMES)  # Each both ran and refused.
