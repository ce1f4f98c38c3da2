import dataclasses
import functools

import numpy as np

from tests.cases import memo, numbers, regions
from tests.reference import boxes as formats
from tests.reference import means, rotated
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
        names = "sampling_ratio", "aligned", "mode", "position_sensitive"
        return {name: getattr(self, name) for name in names}

    @property
    def stock_gradient_compiles(self):
        return self.mode in MODES[1:] or (self.mode == "avg" and self.sampling_ratio > 0)

    def reference(self, image, box, scale):
        sampling = self.sampling_ratio, self.aligned
        if len(box) == 4 and self.mode in MODES and not self.position_sensitive:
            return reference.roi_align(image, box, self.output_size, scale, *sampling, self.mode)
        given = box, scale, self.output_size, image.shape[:-1], *sampling
        weights = (
            rotated.crop_weights(*given) if len(box) == 5 else means.weights(*given, self.mode)
        )
        return means.crop(image, weights, self.position_sensitive)

    @memo.shared_property
    def expected_box_gradient(self):
        """Central differences of the reference, shaped and formatted like the case's boxes."""
        step, gradient = 1e-7, np.zeros(self.boxes.shape)
        units = np.eye(self.boxes.shape[-1])
        for row in np.flatnonzero(self.images >= 0):
            level = self.level_of(row)
            image, scale = self.maps[level][self.images[row]], self.scale_of(level)
            for edge, change in enumerate(step * units):
                after, before = (
                    self.reference(image, self.boxes[row] + c, scale)[0] for c in (change, -change)
                )
                gradient[row, edge] = np.sum((after - before) * self.crops_gradient[row]) / (
                    2 * step
                )
        gradient = np.linalg.solve(self.in_format(units), gradient.T).T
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


@dataclasses.dataclass
class PixelMeanCase(AlignCase):
    """Position-sensitive RoIPool, which RoIAlign's ops compute."""

    operator = "roi_pool"
    mode: str = "pixels"
    position_sensitive: bool = True

    @property
    def settings(self):
        return {"position_sensitive": True}


def _fields(seed, max_levels=3):
    """With few channels, since these references store every weight."""
    fields = regions.random_regions(seed, max_levels)
    fields["maps"] = [level[..., :23] for level in fields["maps"]]
    return fields, np.random.default_rng([seed, 2])


def _sampling(seed):
    return {"sampling_ratio": (2, 0, 3)[seed % 3], "aligned": seed % 7 != 3}


def _rotated(seed):
    fields, rng = _fields(seed)
    with np.errstate(invalid="ignore"):
        upright = formats.from_xyxy(fields["boxes"], "center_xywh")
    fields["boxes"] = np.column_stack([upright, rng.uniform(-400, 400, len(upright))])
    return AlignCase(
        **fields | {"box_format": formats.ROTATED_FORMATS[seed // 2 % 4]}, **_sampling(seed)
    )


def _volume(seed):
    fields, rng = _fields(seed)
    finest, depth = min(fields["strides"]), rng.integers(1, 6)
    fields["maps"] = [
        rng.standard_normal((len(x), -(-depth * finest // stride), *x.shape[1:]))
        for x, stride in zip(fields["maps"], fields["strides"], strict=True)
    ]
    z = regions.boxes_over_borders(rng, len(fields["boxes"]), 1, depth * finest)[:, ::2]
    fields["boxes"] = np.insert(fields["boxes"], [2, 4], z, axis=1)
    fields["output_size"] = tuple(rng.integers(1, 5, 3).tolist())
    if len(fields["strides"]) == 1:
        fields["strides"] = ((finest, 1.5 * finest, 0.75 * finest),)
    fields["box_format"] = formats.VOLUME_FORMATS[seed // 3 % 2]
    return AlignCase(**fields, **_sampling(seed), mode=("avg", "exact")[seed // 2 % 2])


def _position_sensitive(seed, pools=False):
    fields, rng = _fields(seed, 1 if pools else 3)
    fields["output_size"] = height, width = tuple(rng.integers(1, 4, 2).tolist())
    fields["maps"] = [
        rng.standard_normal((*x.shape[:3], x.shape[3] * height * width)) for x in fields["maps"]
    ]
    if pools:
        return PixelMeanCase(**fields)
    return AlignCase(
        **fields, **_sampling(seed), mode=("avg", "exact")[seed // 3 % 2], position_sensitive=True
    )


def _turned(fields):
    upright = formats.from_xyxy(np.array(fields["boxes"]), "center_xywh")
    boxes = np.column_stack([upright, np.arange(len(upright)) * 37 + 11])
    return fields | {"boxes": boxes, "box_format": formats.ROTATED_FORMATS[0]}


def turned_photo(channels, sampling_ratio=0, **fields):
    """Rows of more bins than a CPU takes at once, in boxes inside the image and over its edges."""
    maps = [np.random.default_rng(channels).standard_normal((2, 23, 41, channels))]
    boxes = [
        [20, 11, 18, 9, 25],
        [36, 19, 14, 12, -70],
        [20.5, 11.5, 41, 23, 0],
        [3, 2, 90, 7, 200],
    ]
    return {
        "maps": maps,
        "boxes": boxes,
        "images": [0, 1, 1, 0],
        "output_size": (3, 70),
        "box_format": "center_xywhr_deg_ccw",
        "sampling_ratio": sampling_ratio,
    } | fields


def _in_volume(fields, depth=2):
    return fields | {
        "maps": [np.stack([x * (-1) ** z for z in range(depth)], 1) for x in fields["maps"]],
        "boxes": np.insert(fields["boxes"], [2, 4], [0.3, depth - 0.4], axis=1),
        "output_size": (2, *fields["output_size"]),
        "box_format": "xyzxyz",
    }


def _other_means():
    kinds = {
        "exact": (12, lambda seed: AlignCase(**_fields(seed)[0], **_sampling(seed), mode="exact")),
        "rotated": (16, _rotated),
        "volume": (12, _volume),
        "sensitive": (8, _position_sensitive),
        "pixels": (8, functools.partial(_position_sensitive, pools=True)),
    }
    found = {
        f"{name}_{seed}": draw(seed)
        for name, (count, draw) in kinds.items()
        for seed in range(count)
    }
    awkward = regions.awkward_regions()
    for name in (
        "no_boxes",
        "one_pixel",
        "many_tiles",
        "many_bins",
        "long_bins",
        "crowd_of_halves",
    ):
        found[f"{name}_rotated"] = AlignCase(**_turned(awkward[name]))
    for channels, dtype in enumerate(["float32", "float16", "float32", "bfloat16"], 1):
        photo = turned_photo(channels, channels % 3, dtype=dtype, channels_first=channels == 2)
        found[f"photo_{channels}_rotated"] = AlignCase(**photo)
    edges = [
        [1.5, 0.5, 5.5, 4.5],
        [2, 3, 2, 3],
        [2.25, 3, 2.250001, 3.1],
        [-1e9, 1, 1e9, 4],
        [-4, 0, -0.5, 6.5],
    ]
    found["edges_exact"] = AlignCase(_huge("avg", 0).maps, edges, [0] * 5, (2, 1), mode="exact")
    found["long_bins_exact"] = AlignCase(**awkward["long_bins"], mode="exact")
    rng = np.random.default_rng(0)
    boxes = np.sort(rng.uniform(-2, 14, (6, 2, 3)), 1).reshape(6, 6)
    found["many_tiles_volume"] = AlignCase(
        [rng.standard_normal((1, 9, 11, 12, 72))], boxes, [0] * 6, (5, 4, 2), box_format="xyzxyz"
    )
    return found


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
    return found | _other_means()


def _with_channels(case, channels):
    def repeated(array):
        return array[..., np.arange(channels) % array.shape[-1]]

    return dataclasses.replace(
        case, maps=list(map(repeated, case.maps)), crops_gradient=repeated(case.crops_gradient)
    )


@functools.cache
def cuda_cases():
    """Those that reach a rare kernel or path on a GPU, and are nothing special elsewhere."""
    rng, found = np.random.default_rng(0), {}

    def scattered(shape, count, output_size):
        return {
            "maps": [rng.standard_normal(shape)],
            "boxes": regions.boxes_over_borders(rng, count, *shape[1:3]).round(2),
            "images": rng.integers(0, shape[0], count),
            "output_size": output_size,
        }

    for name, fields in regions.crowds().items():
        found[f"crowded_{name}_avg"] = AlignCase(**fields)
        found[f"crowded_{name}_rotated"] = AlignCase(**_turned(fields))
        found[f"crowded_{name}_volume"] = AlignCase(**_in_volume(fields))
        if name.endswith("3"):
            found[f"crowded_{name}_max"] = AlignCase(**fields, mode="max")
    for dtype in numbers.DTYPES:
        photos = scattered((2, 43, 50, 3), 40, (9, 30))
        photos["boxes"][:6] = photos["boxes"][:6, [2, 3, 0, 1]]
        found[f"photos_in_{dtype}_avg"] = AlignCase(**photos, sampling_ratio=2, dtype=dtype)
    # With few channels, a thread gathers for each pixel. These take tiles as well.
    for name in ("nan_gradient_avg", "many_bins_avg", "long_bins_avg"):
        found[f"tiles_{name}"] = _with_channels(cases()[name], 20)
    huge = dataclasses.replace(_huge("avg", 0), maps=[rng.standard_normal((1, 12, 11, 2))])
    # Stripes count the tiles modulo 128.
    tall = scattered((1, 270, 3, 8), 8, (2, 2))
    return found | {
        "huge_in_photo": huge,
        "tall_sensitive": AlignCase(**tall, position_sensitive=True, sampling_ratio=2),
        "tall_volume": AlignCase(**_in_volume(tall, 3), sampling_ratio=2),
        "rounds_rotated": AlignCase(
            **_turned(scattered((1, 9, 10, 4), 4, (5, 7))), sampling_ratio=4
        ),
        # Too many samples in a bin for a round, and more lines of them than threads with channels.
        "lines_rotated": AlignCase(
            **_turned(scattered((1, 9, 10, 12), 3, (2, 3))), sampling_ratio=17
        ),
        "many_blocks": AlignCase(**scattered((1, 140, 130, 17), 3, (2, 2)), sampling_ratio=1),
    }


@functools.cache
def box_gradient_cases():
    """Those whose samples do not lie exactly on pixels, where there is no derivative."""
    rare = [
        "no_boxes_avg",
        "no_channels_max",
        "many_channels_avg",
        "many_channels_first_avg",
        "many_bins_max",
        *(
            f"{kind}_{seed}"
            for kind in ("exact", "rotated", "volume", "sensitive")
            for seed in range(4)
        ),
    ]
    names = [f"random_{seed}" for seed in range(0, 70, 2)] + ["random_1", "random_7", *rare]
    return {name: cases()[name] for name in names}


@functools.cache
def cuda_box_gradient_cases():
    """A GPU places a rotated box's samples in rounds, unless a bin has too many."""
    rounds = dataclasses.replace(cuda_cases()["rounds_rotated"], dtype="float64")
    dense = {"sampling_ratio": 17, "output_size": (1, 2), "crops_gradient": None}
    return {"rounds_rotated": rounds, "dense_rotated": dataclasses.replace(rounds, **dense)}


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
