"""What both contestants are timed in."""

import functools
from collections.abc import Callable
from typing import Any

from benchmarks.operators.garden import GardenTask
from benchmarks.peers.tensorflow_common import as_program


def garden_program(task: GardenTask, function: Any) -> tuple[Callable[..., Any], list[Any]]:
    keys = [str(stride.bit_length() - 1) for stride in task.work.strides]
    boxes = task.boxes[:, [1, 0, 3, 2]].reshape(task.work.images, -1, 4)
    forward = functools.partial(function, output_size=task.work.output_size)
    return as_program(task, forward, [dict(zip(keys, task.maps, strict=True)), boxes])
