"""Writing the masks of a large photo as COCO's run lengths."""

import functools
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np

from benchmarks.operators.paste import PasteTask
from benchmarks.tasks import Task, Variant


def _weights(low: float, high: float, cells: int, pixels: int) -> tuple[slice, np.ndarray]:
    """The pixels that a box covers along one axis, and what each takes of each cell."""
    span = slice(max(int(low) - 1, 0), min(int(high) + 2, pixels))
    positions = (np.arange(span.start, span.stop) + 0.5 - low) * cells / (high - low) - 0.5
    return span, np.clip(1 - np.abs(positions[:, None] - np.arange(cells)), 0, None).astype("f")


class EncodeTask(Task):
    operator = "encoding"
    has_backward = False

    def __init__(
        self, count: int, image_size: tuple[int, int], backward: bool, threads: int
    ) -> None:
        self.image_size, self.backward, self.threads = image_size, backward, threads
        pasted = PasteTask(count, 28, image_size, backward, threads)
        self.masks, self.boxes = pasted.masks, pasted.boxes

    def traffic(self) -> list[tuple[int, int]]:
        return [(self.masks.nbytes, 1000 * len(self.masks))]

    def summary(self, run_lengths: Any, masks: list[Any]) -> list[np.ndarray]:
        """`run_lengths` is a module like `pycocotools.mask`."""
        return [
            np.array([measure(x) for x in masks], float)
            for measure in (run_lengths.area, run_lengths.toBbox)
        ]

    def peer_variants(self, run_lengths: Any) -> dict[str, Variant]:
        """Each thread has one plane, in the encoder's order. NumPy pastes and clears only a box."""

        def encode_some(numbers: np.ndarray) -> list[Any]:
            plane, found = np.zeros(self.image_size, np.uint8, "F"), []
            for mask, (x1, y1, x2, y2) in zip(
                self.masks[numbers], self.boxes[numbers], strict=True
            ):
                rows, down = _weights(y1, y2, mask.shape[0], self.image_size[0])
                columns, across = _weights(x1, x2, mask.shape[1], self.image_size[1])
                plane[rows, columns] = down @ mask @ across.T >= 0.5
                found.append(run_lengths.encode(plane))
                plane[rows, columns] = 0
            return found

        pool = ThreadPoolExecutor(self.threads)
        shares = np.array_split(np.arange(len(self.masks)), self.threads)
        return {
            "threads": Variant(
                lambda: [x for share in pool.map(encode_some, shares) for x in share],
                functools.partial(self.summary, run_lengths),
            )
        }


TASKS = {"encode_photo": functools.partial(EncodeTask, 1380, (4000, 6000))}
