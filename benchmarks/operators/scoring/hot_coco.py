"""hotcoco, in Rust."""

from hotcoco import COCO, COCOeval, mask

from benchmarks.operators.scoring import ScoreTask
from benchmarks.tasks import Variant


def variants(task: ScoreTask) -> dict[str, Variant]:
    return task.peer_variants(mask, COCO, COCOeval)
