"""The inputs of a runtime that samples each level in turn, in the layout that suits it."""

from collections.abc import Iterator

import numpy as np

from benchmarks.operators.attention import AttentionTask


def of_levels(task: AttentionTask) -> Iterator[list[np.ndarray]]:
    """Maps [B * M, D, H, W], a signed grid [B * M, Q, P, 2] and weights [B * M, 1, Q, P]."""
    values, points, weights = (
        x.swapaxes(1, 2).reshape(-1, *x.shape[1:2], *x.shape[3:]) for x in task.inputs
    )
    for size, pixels, own in task.work.levels():
        maps = values[:, pixels].swapaxes(1, 2).reshape(len(values), -1, *size)
        parts = maps, 2 * points[:, :, own] - 1, weights[:, None, :, own]
        yield list(map(np.ascontiguousarray, parts))


def restored(task: AttentionTask, sums: np.ndarray) -> list[np.ndarray]:
    """From [B * M, D, Q]."""
    return [sums.reshape(task.work.images, -1, sums.shape[2]).swapaxes(1, 2)]
