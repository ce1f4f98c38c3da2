"""pycocotools, which defines the numbers."""

from pycocotools import mask
from pycocotools.cocoeval import COCOeval

from benchmarks.operators.scoring import ScoreTask
from benchmarks.tasks import Variant
from harness import coco


def variants(task: ScoreTask) -> dict[str, Variant]:
    return task.peer_variants(mask, coco.load, COCOeval)
