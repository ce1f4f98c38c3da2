"""Drawing a training batch from the anchors of Faster R-CNN FPN."""

import functools

import numpy as np

from benchmarks.tasks import Task


class DrawTask(Task):
    operator = "match_sampling"
    has_backward = False
    count, object_share = 256, 0.5

    def __init__(self, shape: tuple[int, int], backward: bool, threads: int) -> None:
        self.backward, self.threads = backward, threads
        self.states = np.random.default_rng(0).choice([1, -1, 0], shape, p=[4e-4, 0.02, 0.9796])

    def traffic(self) -> list[tuple[int, int]]:
        return [(self.states.nbytes, len(self.states) * self.count * 16)]

    def summary(self, indices: np.ndarray) -> list[np.ndarray]:
        """Each library draws other anchors, but as many of each kind."""
        return [np.take_along_axis(self.states, indices, 1)]


TASKS = {"draw_rpn": functools.partial(DrawTask, (2, 268_569))}
