"""RoIAlign of uint8 and bool features."""

import dataclasses
import functools

import numpy as np

from harness import settings
from tests.cases import numbers, regions
from tests.cases.roi_align import AlignCase, turned_photo
from tests.draws import training
from tests.draws.regions import roi_align_of_bytes
from tests.records import _regions
from tests.records._record import XYXY, Record, checks_of, refusals
from tests.support.lazy import keras, tf, tf_roi


@dataclasses.dataclass
class BytesCase(AlignCase):
    byte_type: str = "uint8"
    upstream = None
    stock_gradient_compiles = True

    def arguments(self, tensor):
        _, *others = super().arguments(tensor)
        return [[tensor(self.in_layout(level), self.byte_type) for level in self.maps], *others]

    def check(self, crops):
        numbers.assert_close(crops, self.expected[0], self.dtype)


def _case(fields, seed):
    rng, byte_type = np.random.default_rng(seed), ["uint8", "bool"][seed % 2]
    maps = [rng.integers(0, 256 if byte_type == "uint8" else 2, x.shape) for x in fields["maps"]]
    own = {"maps": maps, "dtype": "float32", "byte_type": byte_type, "sampling_ratio": seed % 3}
    return BytesCase(**fields | own)


@functools.cache
def _cases():
    awkward = regions.awkward_regions()
    names = ["no_boxes", "no_channels", "one_pixel", "many_bins", "many_levels"]
    found = {f"random_{seed}": _case(regions.random_regions(seed), seed) for seed in range(24)}
    found |= {name: _case(awkward[name], 0) for name in names}
    for seed in range(4):
        fields = regions.random_regions(seed) | {"output_size": (2, 3), "position_sensitive": True}
        fields["maps"] = [np.empty((*x.shape[:3], 12)) for x in fields["maps"]]
        found[f"sensitive_{seed}"] = _case(fields | {"channels_first": seed > 1}, seed)
    for seed, channels in enumerate([3, 1, 4, 2, 21, 3]):
        found[f"rotated_{seed}"] = _case(turned_photo(channels, channels_first=seed > 4), seed)
    dense = _case(turned_photo(3, output_size=(1, 2)), 0)
    return found | {"rotated_dense": dataclasses.replace(dense, sampling_ratio=17)}


def _large_cases():
    boxes = regions.boxes_over_borders(np.random.default_rng(0), 200, 300, 400)
    fields = {"maps": [np.empty((2, 300, 400, 3))], "boxes": boxes, "images": np.arange(200) % 2}
    turned = turned_photo(3, output_size=(200, 300))
    return [_case(fields | {"output_size": (28, 28)}, 0), _case(turned, 0)]


def _conforms(case, device):
    attributes = settings.roi_align.align_attributes(
        case.output_size, case.box_format, data_format=case.data_format, **case.settings
    )
    given = _regions.upload(case, device, attributes)
    given.maps = case.arguments(device.upload)[0]
    op = given.forward("RoiAlignBytes")
    op()
    case.check(op.outputs[0].download())


def _probes():
    good = _regions.GOOD | {"features": _regions.MAPS > 0}
    return refusals("roi_align of bytes", tf_roi.roi_align, good, _regions.BOX_REFUSALS)


def _program(maps, boxes):
    """Whole boxes make the float32 crops exact, so that they can be part of a float64 program."""
    crops = tf_roi.roi_align(maps > 0, tf.floor(boxes), 2, sampling_ratio=2, **XYXY)
    return tf.cast(crops, maps.dtype) * maps[:, None, :2, :2]


def _model(maps, boxes):
    bitmaps = keras.ops.greater(maps, 0)
    return tf_roi.layers.RoIAlign(2, sampling_ratio=2, **XYXY)(bitmaps, boxes) / 8


RECORDS = [
    Record(
        name="bytes",
        families=["roi_align"],
        ops=["RoiAlignBytes"],
        cases=_cases,
        kernel_edges=["no_boxes"],
        stock_edges=[],
        large_cases=_large_cases,
        backend_checks=lambda: checks_of(_conforms, _cases()),
        probes=_probes,
        program=_program,
        model=_model,
        exports=lambda: {"bitmaps": (_model, {"RoiAlign"})},
        draws={"map": roi_align_of_bytes},
        memory=training.roi_align_of_bytes,
    )
]
