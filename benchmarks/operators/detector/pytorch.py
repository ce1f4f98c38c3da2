"""torchvision's own proposal network and heads, whose learnt layers hand back stored results."""

import types
from typing import Any

import numpy as np
import torch
from torchvision.models.detection import roi_heads, rpn
from torchvision.models.detection.anchor_utils import AnchorGenerator
from torchvision.models.detection.image_list import ImageList
from torchvision.ops import MultiScaleRoIAlign

from benchmarks.operators import detector
from benchmarks.operators.detector import InferenceTask, TrainingTask
from benchmarks.operators.paste.pytorch import paste_inside_boxes
from benchmarks.peers.pytorch import on_cpu, planar
from benchmarks.tasks import Variant, channels_last


class _Anchors(AnchorGenerator):
    def grid_anchors(self, grid_sizes: Any, strides: Any) -> Any:
        """It would take 800 // 13 as the last stride."""
        return super().grid_anchors(grid_sizes, [[torch.tensor(x)] * 2 for x in detector.STRIDES])


def _first_rows(labels: torch.Tensor, count: int, share: float) -> list[torch.Tensor]:
    objects = torch.where(labels > 0)[0][: int(count * share)]
    return [objects, torch.where(labels == 0)[0][: count - len(objects)]]


def _take_first_rows(network: Any, heads: Any) -> None:
    def flags(labels: torch.Tensor) -> list[torch.Tensor]:
        return [torch.zeros_like(labels).index_fill(0, x, 1) for x in _first_rows(labels, 256, 0.5)]

    network.fg_bg_sampler = lambda images: list(zip(*map(flags, images), strict=True))
    heads.subsample = lambda images: [
        torch.cat(_first_rows(labels, detector.SAMPLES, 0.25)) for labels in images
    ]


def _stages(task: InferenceTask, given: Any, crops: list[torch.Tensor]) -> tuple[Any, Any]:
    """The heads put their crops into `crops`."""
    counts = dict.fromkeys(["training", "testing"], task.proposals)
    anchors = _Anchors([[8 * x] for x in detector.STRIDES], [(0.5, 1, 2)] * len(detector.STRIDES))
    network = rpn.RegionProposalNetwork(
        anchors, lambda _: (given.logits, given.deltas), 0.7, 0.3, 256, 0.5, counts, counts, 0.7
    )
    names = list(range(len(detector.STRIDES) - 1))
    heads = roi_heads.RoIHeads(
        MultiScaleRoIAlign(names, 7, 2),
        crops.append,
        lambda _: (given.class_logits, given.class_deltas),
        *(0.5, 0.5, detector.SAMPLES, 0.25, None, 0.05, 0.5, detector.DETECTIONS),
        MultiScaleRoIAlign(names, 14, 2),
        crops.append,
        # One channel stands for every class.
        lambda _: _EveryClass(given.mask_logits),
    )
    return network.train(task.backward), heads.train(task.backward)


class _EveryClass:
    """Mask logits [K, C, h, w] of which only each row's own class exists, as for the others."""

    def __init__(self, logits: torch.Tensor) -> None:
        self.logits, self.device = logits, logits.device
        self.shape = (len(logits), detector.CLASSES, *logits.shape[1:])

    def sigmoid(self) -> "_EveryClass":
        return _EveryClass(self.logits.sigmoid())

    def __getitem__(self, rows_and_labels: Any) -> torch.Tensor:
        return self.logits


def make_variant(task: InferenceTask, layout: str, device: str, dtype: Any) -> Variant:
    def level(array: np.ndarray, layout: str = "channels_first") -> torch.Tensor:
        return planar(array, layout, device, dtype).requires_grad_(task.backward)

    def rows(array: np.ndarray) -> torch.Tensor:
        return torch.from_numpy(array).flatten(0, 1).requires_grad_(task.backward)

    given = types.SimpleNamespace(
        maps=[level(x, layout) for x in task.network["maps"]],
        **{name: list(map(level, task.network[name])) for name in ("logits", "deltas")},
        class_logits=rows(task.network["class_logits"]),
        class_deltas=rows(
            task.network["class_deltas"].reshape(len(task.counts), task.head_rows, -1)
        ),
        mask_logits=rows(task.network["mask_logits"]),
    )
    features = dict(enumerate([*given.maps, given.logits[-1]]))
    sizes = [detector.IMAGE_SIZE] * len(task.counts)
    images = ImageList(torch.empty(len(sizes), 0, *detector.IMAGE_SIZE), sizes)
    crops: list[torch.Tensor] = []
    stages = _stages(task, given, crops)

    @torch.inference_mode()
    def infer() -> list[torch.Tensor]:
        [found], _ = stages[1](features, stages[0](images, features)[0], sizes)
        # Into bool planes, as the others do. torchvision's own function fills float32 ones.
        planes = paste_inside_boxes(found["masks"][:, 0], found["boxes"], sizes[0])
        return [found["boxes"], found["scores"], crops.pop(0), crops.pop(), planes]

    def of_inference(found: Any) -> list[np.ndarray]:
        boxes, scores, *both, planes = (x.numpy() for x in found)
        return task.summary(boxes, scores, channels_last(both[0]), channels_last(both[1]), planes)

    if not isinstance(task, TrainingTask):
        return Variant(infer, of_inference)

    targets = [
        dict(zip(["boxes", "labels", "masks"], map(torch.from_numpy, own), strict=True))
        for own in zip(task.boxes, task.labels, task.masks, strict=True)
    ]
    upstream = [planar(np.concatenate(x), "channels_first", device, dtype) for x in task.upstream]
    sources = [*given.maps, *given.logits, *given.deltas, given.class_logits, given.class_deltas]

    def train(network: Any, heads: Any) -> list[Any]:
        proposals, first = network(images, features, targets)
        losses = torch.stack(
            [*first.values(), *heads(features, proposals, sizes, targets)[1].values()]
        )
        results = [crops.pop(0), crops.pop(), losses.sum()]
        found = torch.autograd.grad(results, [*sources, given.mask_logits], [*upstream, None])
        return [losses, results[:2], found]

    def of_training(_: Any) -> list[np.ndarray]:
        fixed = _stages(task, given, crops)
        _take_first_rows(*fixed)
        losses, both, found = train(*fixed)
        both = [
            channels_last(x.detach()).reshape(y.shape)
            for x, y in zip(both, task.upstream, strict=True)
        ]
        return [losses.detach().numpy(), *both, *map(channels_last, found[: len(given.maps)])]

    return Variant(lambda: train(*stages), of_training)


def variants(task: InferenceTask) -> dict[str, Variant]:
    return on_cpu(task, make_variant)
