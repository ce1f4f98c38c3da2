"""The form of a record."""

import dataclasses
import functools
import re
from collections.abc import Callable
from typing import NamedTuple

from tests.support.lazy import keras

SHAPE, DATA, MEMORY = "ValueError", "InvalidArgumentError", "ResourceExhaustedError"
XYXY, ROTATED, VOLUME = ({"box_format": x} for x in ("xyxy", "center_xywhr_deg_ccw", "xyzxyz"))


@dataclasses.dataclass(frozen=True)
class Record:
    name: str
    families: (
        list  # The folders of tf_roi/families that it covers. The first is that of cc/families.
    )
    ops: list  # The raw ops, without "TfRoi>". `program` and `backend_checks` must reach each.

    # Returns the conformance cases by name. The first few should cover every type and layout,
    # since the slower suites take only those, and the cases that these two lists name.
    cases: Callable
    kernel_edges: list  # For XLA and the GPU's OpKernels.
    stock_edges: list  # For the stock forms in graphs and under XLA.

    # Returns cases that are large enough for many threads, whose bits must not depend on them.
    large_cases: Callable

    # Returns functions of a `Device` by name, which run the raw ops without TensorFlow: on a GPU,
    # the emulator and the sanitized CPU backend. The fuzzer spoils the calls that they make.
    # A name with "bad_" or "workspace" is for CUDA alone.
    backend_checks: Callable

    # Returns the `Probe`s that run with capped memory.
    probes: Callable

    # Each takes maps [B, H, W, 4] and xyxy boxes [B, N, 4], and gives what broadcasts to
    # [B, N, 2, 2, 4]: through the functions, and through the layers.
    program: Callable
    model: Callable

    # Returns, by name, how to apply layers to those two inputs, and which of ONNX's own operators
    # that must become.
    exports: Callable

    # By name, functions of a `Draw` that each give a `Call` of a public function. Every route must
    # agree with the kernels on those, and their gradients with finite differences.
    draws: dict

    # Yields large calls with bounds on their memory, one for each kind of pass.
    memory: Callable

    # Patterns of the backend checks that need every barrier of its CUDA kernels.
    barrier_checks: list = dataclasses.field(default_factory=list)


@dataclasses.dataclass(frozen=True)
class HostRecord:
    """For ops that run on the host alone, behind Python code. Its fields are as above."""

    name: str
    families: list
    ops: list
    backend_checks: Callable  # For the sanitized CPU backend and the fuzzer.
    probes: Callable


class Probe(NamedTuple):
    kind: str
    label: str
    run: Callable  # Returns what is wrong, or None.


def _refusal_fault(call, error, pattern):
    try:
        call()
    except Exception as raised:
        fits = type(raised).__name__ == error and re.search(pattern, str(raised))
        return None if fits else repr(raised)
    return "it was not refused"


def refusals(name, function, good, rows):
    """Probes of a function that takes the arguments `good`.

    Each row is a kind of bad input, its changes to them, the error, and a pattern for the message.
    """

    def accepts():
        function(**good)

    return [Probe("good", name, accepts)] + [
        Probe(
            kind,
            f"{name} {list(changes)}",
            functools.partial(_refusal_fault, functools.partial(function, **good | changes), *rest),
        )
        for kind, changes, *rest in rows
    ]


def as_rotated(boxes):
    """Other kinds of boxes from xyxy, for tensors of TensorFlow and of Keras."""
    return keras.ops.concatenate(
        [boxes[..., :2] + 2, boxes[..., 2:] - boxes[..., :2], boxes[..., :1] * 20], -1
    )


def as_cuboids(boxes):
    return keras.ops.concatenate(
        [boxes[..., :2], boxes[..., :1] / 5, boxes[..., 2:], boxes[..., 2:3] / 3], -1
    )


def as_volumes(maps):
    return keras.ops.stack([maps, maps * 2, -maps], 1)


def checks_of(check, cases, prefix=""):
    return {prefix + name: functools.partial(check, case) for name, case in cases.items()}
