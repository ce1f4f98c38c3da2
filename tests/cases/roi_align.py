import dataclasses
import functools

import numpy as np

from tests.cases import memo, numbers, regions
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

    @property
    def stock_gradient_compiles(self):
        return self.mode != "avg" or self.sampling_ratio > 0

    def reference(self, image, box, scale):
        return reference.roi_align(image, box, self.output_size, scale, **self.settings)

    @memo.shared_property
    def expected_box_gradient(self):
        """Central differences of the reference, shaped and formatted like the case's boxes."""
        step, gradient = 1e-7, np.zeros(self.boxes.shape)
        for row in np.flatnonzero(self.images >= 0):
            level = self.level_of(row)
            image, scale = self.maps[level][self.images[row]], 1 / self.strides[level]
            for edge, change in enumerate(step * np.eye(4)):
                after, before = (
                    self.reference(image, self.boxes[row] + c, scale)[0] for c in (change, -change)
                )
                gradient[row, edge] = np.sum((after - before) * self.crops_gradient[row]) / (
                    2 * step
                )
        gradient = np.linalg.solve(self.in_format(np.eye(4)), gradient.T).T
        if self.batching == "column":
            gradient = np.pad(gradient, [(0, 0), (1, 0)])
        return gradient.reshape(self.box_arguments()[0].shape)

    def check_box_gradient(self, gradient):
        expected = self.expected_box_gradient
        noise = 1e-6 if self.dtype == "float64" else 3e-5
        np.testing.assert_allclose(gradient, expected, 0, noise * np.abs(expected).max(initial=1))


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


@functools.cache
def box_gradient_cases():
    """Those whose samples do not lie exactly on pixels, where there is no derivative."""
    rare = [
        "no_boxes_avg",
        "no_channels_max",
        "many_channels_avg",
        "many_channels_first_avg",
        "many_bins_max",
    ]
    return {
        name: cases()[name]
        for name in [f"random_{seed}" for seed in range(0, 70, 2)] + ["random_1", "random_7", *rare]
    }


@functools.cache
def streamed_cases():
    """Results of over 16 MB, which a CPU writes past its cache, with other loops."""
    rng = np.random.default_rng(0)

    def case(shape, boxes, output_size, **more):
        maps = [rng.standard_normal(shape, np.float32)]
        return AlignCase(maps, boxes, np.arange(len(boxes)) % shape[0], output_size, **more)

    crowd = np.array([30, 40, 36, 47]) + rng.normal(0, 1, (70, 4))
    boxes = np.concatenate([regions.boxes_over_borders(rng, 12, 120, 120), crowd])
    few = regions.boxes_over_borders(rng, 9, 60, 61)
    found = {
        "gradient": case((1, 120, 123, 304), boxes, (3, 2), sampling_ratio=2),
        "gradient_of_halves": case(
            (1, 90, 93, 1056), boxes, (2, 3), sampling_ratio=1, dtype="bfloat16"
        ),
        "gradient_of_colours": case((400, 60, 61, 3), few, (9, 7), sampling_ratio=2),
        "crops": case((1, 9, 10, 304), boxes[:4] / 12, (60, 59), sampling_ratio=1),
        # Among millions of maxima, float32 would meet a near tie. So each has one candidate.
        "maxima": case((1, 9, 10, 304), boxes[:4] / 12, (60, 59), sampling_ratio=1, mode="max"),
        "crops_of_colours": case((1, 9, 10, 3), boxes[:2] / 12, (850, 833), sampling_ratio=1),
    }
    found["crops"].images[1] = -1
    return found
