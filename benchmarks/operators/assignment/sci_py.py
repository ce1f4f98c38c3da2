"""SciPy, which PyTorch's DETRs call."""

from scipy.optimize import linear_sum_assignment

from benchmarks.operators.assignment import AssignTask
from benchmarks.tasks import Variant


def variants(task: AssignTask) -> dict[str, Variant]:
    return task.peer_variants("float64", linear_sum_assignment, "float64")
