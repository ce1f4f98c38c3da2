"""pycocotools's encoder."""

from pycocotools import mask

from benchmarks.operators.encoding import EncodeTask
from benchmarks.tasks import Variant


def variants(task: EncodeTask) -> dict[str, Variant]:
    return task.peer_variants(mask)
