"""faster-coco-eval, in C++."""

from faster_coco_eval import COCO, COCOeval_faster
from faster_coco_eval.core import mask

from benchmarks.operators.scoring import ScoreTask
from benchmarks.tasks import Variant


def variants(task: ScoreTask) -> dict[str, Variant]:
    return task.peer_variants(mask, COCO, COCOeval_faster)
