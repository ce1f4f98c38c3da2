import dataclasses
import functools

import numpy as np

from tests.cases import numbers, regions
from tests.reference import roi_align as reference

MODES = ["avg", "max", "onnx_max"]


@dataclasses.dataclass
class AlignCase(regions.RegionCase):
    operator = "roi_align"
    forward_op = "RoiAlign"

    sampling_ratio: int = 0
    aligned: bool = True
    mode: str = "avg"

    @property
    def settings(self):
        return {"sampling_ratio": self.sampling_ratio, "aligned": self.aligned, "mode": self.mode}

    def reference(self, image, box, scale):
        return reference.roi_align(image, box, self.output_size, scale, **self.settings)


def _random(seed):
    rng = np.random.default_rng([seed, 1])
    return AlignCase(
        **regions.random_regions(seed),
        sampling_ratio=int(rng.choice([-1, 0, 0, 1, 2, 3])),
        aligned=bool(rng.random() < 0.7),
        mode=MODES[seed % 3],
    )


def _huge(mode, sampling_ratio):
    """Long enough on one axis for the kernels' closed form, and still short enough to walk."""
    maps = [numbers.distinct_neighbours(np.random.default_rng(0), (1, 6, 7, 2))]
    boxes = [
        [-20000.25, 1.2, 20007.5, 4.9],
        [0.7, -3.375, 5.9, 30000.5],
        [1.1, -17000.5, 4.3, 3.125],
        [20006.5, 0.3, -20000.25, 5.2],
        [30000, 1, 60000, 3],
    ]
    return AlignCase(maps, boxes, [0] * 5, (1, 3), sampling_ratio=sampling_ratio, mode=mode)


@functools.cache
def cases():
    """Every conformance case, by name."""
    found = {f"random_{seed}": _random(seed) for seed in range(120)}
    for mode in MODES:
        for name, fields in regions.awkward_regions().items():
            found[f"{name}_{mode}"] = AlignCase(**fields, mode=mode)
        for ratio in (0, 3):
            found[f"huge_{mode}_{ratio}"] = _huge(mode, ratio)
    found["dense_samples"] = AlignCase(**regions.awkward_regions()["one_pixel"], sampling_ratio=40)
    return found
