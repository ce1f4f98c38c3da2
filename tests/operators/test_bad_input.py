"""Every kind of bad input, for every function, with memory capped."""

import json

import pytest

from tests.support import bad_input, processes


# oneDNN brings an allocator of its own.
@pytest.mark.parametrize(("one_dnn", "arguments"), [("0", []), ("1", [1])])
def test_bad_input(one_dnn, arguments):
    output = processes.run_python(
        "from tests.support import bad_input; bad_input.main()",
        *arguments,
        fresh=True,
        CUDA_VISIBLE_DEVICES="",
        TF_ENABLE_ONEDNN_OPTS=one_dnn,
    )
    assert json.loads(output) == {probe.kind: [] for probe in bad_input.probes()}
