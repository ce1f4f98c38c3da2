"""The loops that the CPU takes for RoIAlign's means, as in cc/families/roi_align/cpu/plan.h."""

import contextlib
import ctypes
from collections.abc import Iterator

FORWARD = ["registers", "columns", "lattice", "axes"]
BACKWARD = ["registers", "mixer", "streamed", "scatter", "axes"]


@contextlib.contextmanager
def forced(library: str, plan: str) -> Iterator[None]:
    """Every call inside takes this plan, if it can."""
    force = ctypes.CDLL(library).TfRoiForcePlan
    force(plan.encode())
    try:
        yield
    finally:
        force(b"")


def last(library: str) -> str:
    """The latest call's plan. Unless that was forced, a colon and the reason follow."""
    query = ctypes.CDLL(library).TfRoiLastPlan
    query.restype = ctypes.c_char_p
    return query().decode()
