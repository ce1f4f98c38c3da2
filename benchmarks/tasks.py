"""What every library is asked to compute, and how it hands back its ways of doing so."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

# The name of a variant that is told no more than a user knows, where another one is.
AS_GIVEN = "as given"


@dataclass
class Variant:
    """One way to do a task, such as in one layout."""

    run: Callable[[], Any]  # The timed call, which allocates its results.
    # Turns what `run` returned into channels-last arrays: the result, then any gradients.
    # It gives None if a peer's answer is known to differ, and the peer is timed all the same.
    results: Callable[[Any], Any]


class Task:
    """One workload, with its inputs. Each folder of `benchmarks.operators` has a subclass."""

    operator: str  # The name of that folder.
    dtypes: tuple[str, ...] = ("float32",)  # Timed on a GPU.
    has_forward = has_backward = True  # Whether it is timed without, and with, the gradients.
    dtype = "float32"  # Of tf_roi's tensors on a CPU.
    near_ties = False  # Whether rounding can change a choice, such as where a gradient goes.
    backward: bool
    threads: int

    def traffic(self) -> list[tuple[int, int]]:
        """The bytes that each pass must read and write."""
        raise NotImplementedError


class FormulaTask(Task):
    """A task that most peers have no operator for, and compute from `benchmarks.formulas`."""

    has_backward = False

    def formula_inputs(self, whole: bool) -> list[np.ndarray]:
        """Unless `whole`, a large job may be cut into parts."""
        raise NotImplementedError

    def formula(self, ops: Any, inputs: list[Any]) -> list[Any]:
        raise NotImplementedError

    def summary(self, results: list[np.ndarray]) -> list[np.ndarray]:
        """What is compared of a contestant's results."""
        return results


def channels_first(array: np.ndarray) -> np.ndarray:
    return np.ascontiguousarray(np.moveaxis(array, -1, 1))


def channels_last(array: Any) -> np.ndarray:
    return np.moveaxis(np.asarray(array), 1, -1)


# How far each type's results may be from float32's, as a share of the largest value.
TOLERANCES = {"float32": 1e-3, "float16": 3e-3, "bfloat16": 3e-2}


def check_agreement(
    who: str,
    actual: list[np.ndarray],
    expected: list[np.ndarray],
    tolerance: float = TOLERANCES["float32"],
    near_ties: bool = False,
) -> None:
    """Compares every value, relative to the largest. Indices must be equal.

    Where rounding can pick between `near_ties`, a thousandth of each later result may differ.
    """
    for position, (theirs, ours) in enumerate(zip(actual, expected, strict=True)):
        exact = np.issubdtype(ours.dtype, np.integer)
        errors = np.abs(theirs - ours) / max(np.abs(ours).max(), 1)
        error = np.quantile(errors, 0.999) if near_ties and position > 0 else errors.max()
        if theirs.shape != ours.shape or not error <= (0 if exact else tolerance):
            raise SystemExit(f"{who} disagrees with tf_roi, by {error:.2g} of the largest value")
