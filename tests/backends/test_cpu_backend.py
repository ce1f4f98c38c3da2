"""Beyond the CPU kernels' values: the same bits, and any instruction set."""

import pickle
import platform
import re
import subprocess

import pytest
import tensorflow as tf

import tf_roi
from tests import records
from tests.support import cpu_server, processes, programs

INSTRUCTION_SETS = ["baseline", "avx2", "avx512"]


def test_same_bits_for_any_thread_count(tmp_path):
    cases = [case for record in records.ALL for case in record.large_cases()]

    def digests(cases, threads):
        (tmp_path / "cases").write_bytes(pickle.dumps(cases))
        code = "from tests.support import digests; digests.main()"
        return processes.run_python(code, tmp_path / "cases", threads).splitlines()

    expected = digests(cases, 1)
    assert len(expected) == len(cases)
    assert digests(cases, 2) == expected
    assert digests(cases * 2, 7) == expected * 2  # The second time, in memory that was used.


@pytest.mark.usefixtures("cpu")
@pytest.mark.parametrize("layout", ["channels_last", "channels_first"])
def test_padding_changes_no_bit_of_a_box(layout):
    """The sizes of the tensors steer how the work is cut up."""
    maps = tf.random.stateless_normal(
        [1, 90, 20, 20] if layout == "channels_first" else [1, 20, 20, 90], [0, 0]
    )

    def run(padding):
        boxes = [[0, 1.3, 2.2, 40.7, 35.1]] + [[-1, 0, 0, 0, 0]] * padding
        return programs.with_gradient(
            lambda maps: tf_roi.roi_align(maps, boxes, 7, box_format="xyxy", data_format=layout)[0]
        )(maps)

    programs.assert_all_close(run(2000), run(0), tolerance=0)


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
        sys.exit(pytest.main(["-p", "no:cacheprovider", "-m", "vector_loops", *sys.argv[1:]]))
    """
    files = (processes.ROOT / "tests" / "operators").glob("test_*.py")
    marked = [path for path in files if "vector_loops" in path.read_text()]
    processes.run_python(code, *marked, TF_ROI_ISA=name)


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


def test_spoilt_arguments_never_crash_a_raw_op():
    output = processes.run_python(
        "from tests.support import mutations; mutations.main(100)", CUDA_VISIBLE_DEVICES=""
    )
    # Each both ran and refused.
    assert sorted(output.split()) == records.op_names(records.OF_EVERY_FAMILY)


def test_conformance_under_sanitizers(built):
    """AddressSanitizer, LeakSanitizer and UndefinedBehaviorSanitizer, in each instruction set."""
    # They cannot cope with the wide address randomisation of recent kernels.
    command = ["setarch", "--addr-no-randomize", built / "testing/cpu/sanitized_server"]
    in_use = tf_roi.build_info()["instruction_set"]
    for name in INSTRUCTION_SETS[: INSTRUCTION_SETS.index(in_use) + 1]:
        with cpu_server.start(*command, instruction_set=name) as device:
            assert device.instruction_set == name
            cpu_server.check_all(device)
            assert sorted(device.ops_run) == records.op_names(records.ALL + records.ON_HOST)
