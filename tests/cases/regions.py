"""Inputs of a region operator, in a plain form for the reference and in any form for a backend."""

import dataclasses

import numpy as np

from tests.cases import Case, memo, numbers
from tests.reference import boxes as reference_boxes
from tests.support.lazy import tf_roi

BATCHINGS = ["indices", "counts", "column", "padded", "single"]


@dataclasses.dataclass
class RegionCase(Case):
    maps: list  # Channels last.
    boxes: np.ndarray  # [K, 4], xyxy; or the first format of another kind.
    images: np.ndarray  # [K]; -1 is padding.
    output_size: tuple
    strides: tuple = (1,)
    levels: np.ndarray = None
    canonical_size: float = 224
    dtype: str = "float32"
    batching: str = "indices"
    box_format: str = "xyxy"
    index_type: str = "int64"
    channels_first: bool = False
    crops_gradient: np.ndarray = None  # [K, h, w, C]

    position_sensitive: bool = False

    def __post_init__(self):
        self.maps = [numbers.exact_in(self.dtype, level) for level in self.maps]
        self.boxes = np.asarray(self.boxes, numbers.real_type(self.dtype)).astype(np.float64)
        self.images = np.asarray(self.images, np.int64)
        if self.crops_gradient is None:
            parts = np.prod(self.output_size) if self.position_sensitive else 1
            shape = (len(self.boxes), *self.output_size, self.maps[0].shape[-1] // parts)
            self.crops_gradient = np.random.default_rng(1).standard_normal(shape)
        self.crops_gradient = numbers.exact_in(self.dtype, self.crops_gradient)

    def reference(self, image, box, scale):
        """Returns one crop, and the function from its gradient to the image's."""
        raise NotImplementedError

    @property
    def upstream(self):
        return self.as_crops(self.crops_gradient)

    @property
    def data_format(self):
        return numbers.data_format(self.channels_first)

    def arguments(self, tensor):
        boxes, indices = self.box_arguments()
        return [
            [tensor(self.in_layout(level), self.dtype) for level in self.maps],
            tensor(boxes, boxes.dtype),
            {name: tensor(value, value.dtype) for name, value in indices.items()},
        ]

    def call(self, maps, boxes, indices):
        shared = {"box_format": self.box_format, "data_format": self.data_format}
        shared |= {"output_size": self.output_size, **self.settings, **indices}
        if len(maps) == 1:
            function = getattr(tf_roi, self.operator)
            return function(maps[0], boxes, spatial_scale=self.scale_of(0), **shared)
        pyramid = {"strides": self.strides, "canonical_size": self.canonical_size}
        return tf_roi.multilevel_roi_align(maps, boxes, **pyramid, **shared)

    @property
    def rows_shape(self):
        return (len(self.maps[0]), -1) if self.batching == "padded" else (len(self.boxes),)

    def in_layout(self, array):
        return numbers.in_layout(array, self.channels_first, len(self.output_size))

    def scale_of(self, level):
        return np.divide(1, self.strides[level]).tolist()

    def as_crops(self, array):
        """[K, h, w, C] in this case's batching and layout."""
        rows = self.images.reshape(self.rows_shape).shape
        return self.in_layout(array.reshape(*rows, *array.shape[1:]))

    def in_format(self, boxes):
        if self.boxes.shape[-1] > 4:
            return reference_boxes.from_xyxy(boxes, self.box_format)
        finest = int(np.argmin(self.strides))
        image_size = np.multiply(self.maps[finest].shape[1:3], self.strides[finest])
        with np.errstate(invalid="ignore"):
            return reference_boxes.from_xyxy(boxes, self.box_format, *image_size)

    def level_of(self, row):
        if self.levels is not None:
            return self.levels[row]
        if len(self.strides) == 1:
            return 0
        return reference_boxes.assign_level(self.boxes[row], self.strides, self.canonical_size)

    def box_arguments(self):
        """Returns the boxes, and the index arguments by name."""
        batch, boxes = len(self.maps[0]), self.in_format(self.boxes)
        indices = (
            {} if self.levels is None else {"levels": np.reshape(self.levels, self.rows_shape)}
        )
        if self.batching == "indices":
            indices["box_indices"] = self.images
        elif self.batching == "column":
            boxes = np.column_stack([self.images, boxes])
        elif self.batching == "counts" or (self.images < 0).any():
            indices["boxes_per_image"] = np.bincount(self.images[self.images >= 0], minlength=batch)
        if self.batching == "padded":
            boxes = boxes.reshape(batch, len(boxes) // batch, self.boxes.shape[-1])
        return boxes.astype(numbers.real_type(self.dtype)), {
            name: value.astype(self.index_type) for name, value in indices.items()
        }

    @memo.shared_property
    def expected(self):
        """The crops and the maps' gradients, in this case's batching and layout."""
        crops = np.zeros(self.crops_gradient.shape)
        gradients = [np.zeros(level.shape) for level in self.maps]
        for row in np.flatnonzero(self.images >= 0):
            box, image, level = self.boxes[row], self.images[row], self.level_of(row)
            with np.errstate(invalid="ignore"):
                crops[row], backward = self.reference(
                    self.maps[level][image], box, self.scale_of(level)
                )
                gradients[level][image] += backward(self.crops_gradient[row])
        return self.as_crops(crops), [self.in_layout(gradient) for gradient in gradients]

    def check(self, crops, gradients):
        numbers.assert_close(crops, self.expected[0], self.dtype)
        for actual, expected in zip(gradients, self.expected[1], strict=True):
            numbers.assert_close(actual, expected, self.dtype)


def boxes_over_borders(rng, count, height, width):
    """From under a pixel to larger than the image, some inverted, over every border and beyond."""
    centre = rng.uniform(-0.15, 1.15, (count, 2)) * [width, height]
    size = np.exp(rng.uniform(np.log(0.02), np.log(1.6), (count, 2))) * [width, height]
    size *= np.where(rng.random((count, 2)) < 0.06, -1, 1)
    return np.concatenate([centre - size / 2, centre + size / 2], axis=1)


def random_regions(seed, max_levels=3):
    """Fields for a RegionCase. Seeds in a row cover every type, batching and box format."""
    rng = np.random.default_rng(seed)
    batching = BATCHINGS[seed % len(BATCHINGS)]
    batch = 1 if batching == "single" else int(rng.integers(1, 4))
    channels = int(rng.choice([1, 2, 3, 5, 8, 16, 23, 48, 67, 136]))
    strides = tuple(rng.permutation([2, 3, 8])[: rng.integers(1, max_levels + 1)].tolist())
    height, width = rng.integers(1, 20, 2) * min(strides)
    shapes = [(batch, -(-height // stride), -(-width // stride), channels) for stride in strides]

    slots = int(rng.integers(2, 7))
    images = rng.integers(0 if batching in ("counts", "single") else -1, batch, batch * slots)
    if batching == "counts":
        images.sort()
    elif batching == "padded":
        used = rng.integers(0, slots + 1, (batch, 1)) if rng.random() < 0.6 else slots
        images = np.where(np.arange(slots) < used, np.arange(batch)[:, None], -1).ravel()
    boxes = boxes_over_borders(rng, len(images), height, width)
    boxes[images < 0] = rng.choice([np.nan, np.inf, 1.0], (np.sum(images < 0), 4))
    levels = np.where(images < 0, 99, rng.integers(0, len(strides), len(images)))
    return {
        "maps": [numbers.distinct_neighbours(rng, shape) for shape in shapes],
        "boxes": boxes,
        "images": images,
        "output_size": tuple(rng.integers(1, 8, 2).tolist()),
        "strides": strides,
        "levels": levels if len(strides) > 1 and rng.random() < 0.3 else None,
        "canonical_size": 23.7,
        "dtype": numbers.DTYPES[seed % len(numbers.DTYPES)],
        "batching": batching,
        "box_format": reference_boxes.ALL_FORMATS[seed // 7 % len(reference_boxes.ALL_FORMATS)],
        "index_type": str(rng.choice(["int32", "int64"])),
        "channels_first": bool(rng.random() < 0.3),
    }


def crowds():
    """Fields for RegionCases with a crowded tile: of each type, with and without wide loads."""
    rng = np.random.default_rng(0)
    boxes = np.array([1, 0.5, 5, 3.5]) + rng.normal(0, 0.4, (36, 4))
    return {
        f"{dtype}_{channels}": {
            "maps": [numbers.distinct_neighbours(rng, (1, 4, 6, channels))],
            "boxes": boxes,
            "images": [0] * len(boxes),
            "output_size": (2, 2),
            "dtype": dtype,
        }
        for dtype in numbers.DTYPES
        for channels in (3, 8)
    }


def awkward_regions():
    """Fields for the RegionCases that reach a kernel's limits and rare paths, by name."""
    rng = np.random.default_rng(0)

    def fields(shape, boxes, output_size, **more):
        maps, images = [numbers.distinct_neighbours(rng, shape)], np.arange(len(boxes)) % shape[0]
        return {"maps": maps, "boxes": boxes, "images": images, "output_size": output_size} | more

    def scattered(shape, count, output_size, **more):
        return fields(shape, boxes_over_borders(rng, count, *shape[1:3]), output_size, **more)

    crowd = np.array([2, 1, 7, 6]) + rng.normal(0, 0.6, (1100, 4))
    strides = tuple(range(1, 41))
    holes = numbers.distinct_neighbours(rng, (1, 9, 10, 4))
    holes[0, [0, 4, 7], [0, 5, 2], [0, 1, 2]] = np.nan, np.inf, -np.inf
    holes[..., 3] = -np.inf
    one_nan = rng.standard_normal((6, 5, 5, 4))
    one_nan[:, 2, 3, 1] = np.nan
    return {
        "no_boxes": fields((2, 5, 6, 3), np.zeros((0, 4)), (2, 2), channels_first=True),
        "no_boxes_counted": fields((2, 5, 6, 3), np.zeros((0, 4)), (2, 2), batching="counts"),
        "no_channels": scattered((2, 5, 6, 0), 3, (2, 2)),
        "only_padding_on_empty_map": fields((1, 0, 4, 2), np.ones((2, 4)), (2, 2), images=[-1, -1]),
        "one_pixel": scattered((1, 1, 1, 4), 6, (3, 2)),
        "many_channels": scattered((1, 6, 7, 564), 4, (2, 3)),
        "many_channels_first": scattered((2, 40, 37, 77), 5, (5, 3), channels_first=True),
        "many_tiles": scattered((2, 45, 38, 72), 14, (7, 7)),
        "many_bins": scattered((1, 12, 14, 4), 3, (35, 18)),
        "long_bins": fields((1, 70, 60, 4), [[1.3, 2.1, 58.2, 67.6], [-9, 5, 80.3, 9.2]], (2, 1)),
        "many_small_boxes": fields(
            (1, 30, 30, 4),
            np.tile(rng.uniform(0, 29, (1100, 2)), 2) + np.array([0, 0, 0.7, 0.9]),
            (1, 1),
        ),
        "crowd": fields((1, 9, 10, 8), crowd, (2, 3)),
        "crowd_of_halves": fields((2, 9, 10, 40), crowd[:150], (3, 3), dtype="bfloat16"),
        "many_images": scattered((70, 3, 4, 4), 300, (1, 2), batching="counts")
        | {"images": np.sort(rng.integers(0, 70, 300))},
        "many_levels": scattered((1, 40, 40, 4), 60, (2, 2), strides=strides, canonical_size=12.3)
        | {"maps": [numbers.distinct_neighbours(rng, (1, 40 // s, 40 // s, 4)) for s in strides]},
        "nan_and_infinity": scattered(holes.shape, 12, (3, 3), maps=[holes]),
        "nan_gradient": scattered((1, 14, 15, 4), 6, (5, 5), crops_gradient=one_nan),
        "all_ties": scattered((1, 6, 7, 3), 16, (2, 2), maps=[np.zeros((1, 6, 7, 3))]),
    }
