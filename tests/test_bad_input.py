"""Every kind of bad input, for every function, with memory capped."""

import json

import pytest

from tests import bad_input, helpers


# oneDNN brings an allocator of its own.
@pytest.fixture(scope="module", params=["0", "1"])
def outcome(request):
    code = "from tests import bad_input; bad_input.main()"
    output = helpers.run_python(code, CUDA_VISIBLE_DEVICES="", TF_ENABLE_ONEDNN_OPTS=request.param)
    print(output)  # With the longest time that a refusal took.
    return json.loads(output)


@pytest.mark.parametrize("kind", [*bad_input.REFUSALS, "huge_box"])
def test_bad_input(outcome, kind):
    assert outcome["faults"][kind] == []
