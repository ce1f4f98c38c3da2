"""The calls for which a route may refuse, or give another result. docs/export.md lists each."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from tests.support import routes

_ONNX = (routes.onnx_runtime, routes.open_vino)
_LITERT = (routes.litert, routes.tensorflow_s_float16)


class Limit(NamedTuple):
    routes: tuple
    applies: Callable  # To the traits of a call.
    words: str  # That docs/export.md says it in.
    message: str | None = None  # A part of the refusal. Without one, the route is not tried.


def _any(*names):
    return lambda traits: bool(traits & set(names))


ALL = [
    Limit(
        (routes.onnx_runtime, routes.open_vino),
        _any("float64"),
        "ONNX Runtime lacks an operator in float64",
        "dtype 'float32'",
    ),
    Limit(
        (routes.litert,),
        _any("float16", "float64"),
        "LiteRT lacks an op in float16 or float64",
        "dtype 'float32'",
    ),
    Limit((routes.litert,), _any("empty"), "An input or a result is empty", "at least one value"),
    Limit(
        (routes.xla,),
        _any("adaptive_mean"),
        "The gradient of adaptive averaging",
        "sampling_ratio",
    ),
    Limit(
        (routes.tensorflow_s_float16,),
        _any("float16", "float64", "empty"),
        "TensorFlow's own converter fails in its own words",
    ),
    Limit(
        tuple(route for route in routes.ALL if route is not routes.kernels_under_xla),
        lambda traits: {"huge_box", "odd_features", "adaptive_mean"} <= traits,
        "A share that rounds to nothing",
    ),
    Limit(_ONNX, _any("odd_features"), "what its operators make of NaN or infinite features"),
    Limit(_ONNX, _any("huge_box"), "So there a box gives NaN if a side is over"),
    Limit((routes.open_vino,), _any("onnx_max"), "which is our `max` and not our `onnx_max`"),
    Limit((routes.open_vino,), _any("float64"), "It computes float64 in float32"),
    Limit((routes.open_vino,), _any("wide_integers"), "int64 in 32 bits"),
    Limit((routes.open_vino,), _any("empty"), "not with empty tensors"),
]


def of(route, call, results):
    tensors = [*call.arrays.values(), *map(np.asarray, results)]
    traits = call.traits | {x.dtype.name for x in tensors}
    traits |= {"empty" for x in tensors if x.size == 0}
    return [limit for limit in ALL if route in limit.routes and limit.applies(traits)]
