"""Every export gives the kernels' result, or refuses and says what to change."""

import os
import re

import hypothesis
import numpy as np
import pytest
from hypothesis import strategies as st

from tests.support import calls, routes

# `make test` draws a few calls of one kind for each route. `make test-slow` draws more, of every
# kind. Both runs are the same each time.
RUNS = [(*pair, 3) for pair in zip(routes.ALL, calls.ALL, strict=True)] + [
    pytest.param(route, kind, int(os.environ.get("TF_ROI_EXAMPLES", "25")), marks=pytest.mark.slow)
    for route in routes.ALL
    for kind in calls.ALL
]
ADVICE = re.compile(r"dtype 'float32'|Set \w+|at least one")


def _is_past_onnx_s_limit(call, route):
    """There a box gives NaN, which a test of its own shows."""
    is_onnx = route in (routes.onnx_runtime, routes.open_vino)
    is_native = call.arrays[0].dtype == np.float32 and call.settings.get("mode") in (
        "avg",
        "onnx_max",
    )
    return is_onnx and is_native and np.abs(call.arrays[1]).max(initial=0) > 1e4


def _has_values(call):
    return all(np.size(x) for x in [*call.arrays, *call(*call.arrays)])


def _suits_openvino(call):
    """The docs list these: it has another `max`, no float64, and wrong shapes of empty tensors."""
    differs = call.settings.get("mode") == "onnx_max" and call.arrays[0].dtype == np.float32
    return not differs and call.arrays[0].dtype != np.float64 and _has_values(call)


def _suits_litert(call):
    """Where our exporter refuses, TensorFlow's converter or the runtime fails in its own words."""
    return call.arrays[0].dtype == np.float32 and _has_values(call)


@pytest.mark.parametrize(("route", "kind", "examples"), RUNS)
def test_route(route, kind, examples, tmp_path):
    agreed = []

    @hypothesis.seed(int(os.environ.get("TF_ROI_SEED", "0")))
    @hypothesis.settings(
        max_examples=examples,
        deadline=None,
        database=None,
        phases=[hypothesis.Phase.generate],
        suppress_health_check=list(hypothesis.HealthCheck),
    )
    @hypothesis.given(st.data())
    def check(data):
        call = data.draw(kind())
        hypothesis.assume(not _is_past_onnx_s_limit(call, route))
        hypothesis.assume(route is not routes.tensorflow_s_float16 or _suits_litert(call))
        hypothesis.assume(route is not routes.open_vino or _suits_openvino(call))
        try:
            routes.assert_agrees(route, tmp_path, call, call.arrays)
            agreed.append(call)
        except ValueError as error:
            if not ADVICE.search(str(error)):
                raise

    check()
    assert agreed
