import dataclasses
import functools

import numpy as np

from tests.cases import numbers, regions
from tests.reference import pooling


@dataclasses.dataclass
class RoiPoolCase(regions.RegionCase):
    operator = "roi_pool"
    forward_op = "RoiPool"

    @property
    def settings(self):
        return {}

    def reference(self, image, box, scale):
        crop, argmax = pooling.roi_pool(image, box, self.output_size, scale)
        return crop, functools.partial(pooling.add_at, image.shape, argmax)

    def check(self, crops, gradients):
        np.testing.assert_array_equal(crops, self.expected[0])
        super().check(crops, gradients)

    def check_argmax(self, argmax):
        expected = np.full(self.crops_gradient.shape, -1)
        for row in np.flatnonzero(self.images >= 0):
            image, scale = self.maps[0][self.images[row]], 1 / self.strides[0]
            expected[row] = pooling.roi_pool(image, self.boxes[row], self.output_size, scale)[1]
        np.testing.assert_array_equal(argmax, self.as_crops(expected), strict=True)


def _random(seed):
    fields = regions.random_regions(seed, max_levels=1)
    if seed % 3 == 0:
        fields["maps"] = [
            numbers.ties_and_holes(np.random.default_rng(seed), fields["maps"][0].shape)
        ]
    return RoiPoolCase(**fields)


@functools.cache
def cases():
    """Every conformance case, by name."""
    found = {f"random_{seed}": _random(seed) for seed in range(70)}
    for name, fields in regions.awkward_regions().items():
        if len(fields["maps"]) == 1:
            found[name] = RoiPoolCase(**fields)
    maps = found["many_bins"].maps
    huge = [[-1e9, -1e9, 1e9, 1e9], [2, 3, 1e9, 1e18], [-1e30, 1, 5, 4], [1e9, 0, -1e9, 9]]
    found["huge"] = RoiPoolCase(maps, huge, [0] * 4, (3, 4))
    # 57 cells in 7 bins is where float32 moves an edge.
    wide = [numbers.distinct_neighbours(np.random.default_rng(0), (1, 2, 70, 3))]
    found["float32_edges"] = RoiPoolCase(wide, [[0, 0, 56, 1]], [0], (1, 7), dtype="float64")
    return found
