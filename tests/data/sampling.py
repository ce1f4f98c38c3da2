"""What PyTorch, torchvision and transformers compute when they sample. `regenerate` stores it."""

import itertools
from pathlib import Path

import numpy as np

from tests.cases.sampling import MODES, PADDINGS

PATH = Path(__file__).parent / "torchvision_sampling.npz"
MAP_SIZES, HEADS, POINTS = [(5, 6), (3, 4), (1, 2)], 2, 3
PROJECTIONS = ("sampling_offsets", "attention_weights", "value_proj", "output_proj")

# By name, the settings of a grid. A volume has no bicubic mode.
GRIDS = {
    f"{kind}_{mode}_{padding}_{aligned}": {
        "mode": mode,
        "padding_mode": padding,
        "align_corners": aligned,
    }
    for kind, modes in (("image", MODES), ("volume", MODES[:2]))
    for mode, padding, aligned in itertools.product(modes, PADDINGS, (False, True))
}

# By name: the groups of the kernel and of the offsets, whether there is a mask, and the settings.
CONVOLUTIONS = {
    "plain": (1, 1, False, {"strides": 1, "padding": 0, "dilation_rate": 1}),
    "masked": (1, 2, True, {"strides": 2, "padding": 1, "dilation_rate": 1}),
    "grouped": (2, 4, True, {"strides": (1, 2), "padding": (2, 0), "dilation_rate": (2, 1)}),
}


def load(name):
    """Returns one problem's inputs, the upstream gradient, and its result and gradients."""
    stored = np.load(PATH)

    def numbered(part):
        return [stored[key] for key in stored if key.startswith(f"{name}.{part}")]

    return numbered("input"), stored[f"{name}.upstream"], numbered("output")


def _problem(torch, rng, function, *inputs):
    tensors = [torch.from_numpy(np.float32(x)).requires_grad_() for x in inputs]
    result = function(*tensors)
    upstream = torch.from_numpy(rng.standard_normal(result.shape, np.float32))
    outputs = [result, *torch.autograd.grad(result, tensors, upstream)]
    found = {f"input{i}": x for i, x in enumerate(tensors)} | {"upstream": upstream}
    found |= {f"output{i}": x for i, x in enumerate(outputs)}
    return {key: x.detach().numpy() for key, x in found.items()}


def _grid(torch, rng, name):
    sides = (4, 5) if name.startswith("image") else (2, 3, 4)
    grid = rng.uniform(-1.2, 1.2, (2, *[1] * (len(sides) - 1), 12, len(sides)))
    grid[..., :3, :] *= 4

    def sample(features, grid):
        return torch.nn.functional.grid_sample(features, grid, **GRIDS[name])

    return sample, rng.standard_normal((2, 2, *sides)), grid


def _convolution(rng, groups, offset_groups, has_mask, settings):
    from torchvision.ops import deform_conv2d

    sides, window = np.array([5, 6]), np.array([3, 2])
    strides, padding, dilations = settings.values()
    windows = (sides + 2 * np.array(padding) - (window - 1) * dilations - 1) // strides + 1
    taps = offset_groups * window.prod()

    def convolve(inputs, offsets, kernel, *mask):
        return deform_conv2d(inputs, offsets, kernel, None, *settings.values(), *mask)

    shapes = [(2, 4, *sides), (2, 2 * taps, *windows), (6, 4 // groups, *window)]
    shapes += [(2, taps, *windows)] * has_mask
    return convolve, *map(rng.standard_normal, shapes)


def _module(torch, rng, columns):
    """The inputs are queries, values, references, and each projection's weight and bias."""
    from transformers.models.deformable_detr import modeling_deformable_detr as modeling

    config = modeling.DeformableDetrConfig(d_model=8, num_feature_levels=len(MAP_SIZES))
    module = modeling.DeformableDetrMultiscaleDeformableAttention(config, HEADS, POINTS)
    names = [f"{layer}.{kind}" for layer in PROJECTIONS for kind in ("weight", "bias")]

    def attend(queries, values, references, *weights):
        arguments = {
            "attention_mask": torch.from_numpy(~padding_mask()),
            "encoder_hidden_states": values,
            "reference_points": references,
            "spatial_shapes": torch.tensor(MAP_SIZES),
            "spatial_shapes_list": MAP_SIZES,
        }
        parameters = dict(zip(names, weights, strict=True))
        return torch.func.functional_call(module, parameters, queries, arguments)[0]

    shapes = [(2, 7, 8), (*padding_mask().shape, 8)]
    weights = [rng.normal(0, 0.4, module.get_parameter(name).shape) for name in names]
    references = rng.random((2, 7, len(MAP_SIZES), columns))
    return attend, *map(rng.standard_normal, shapes), references, *weights


def padding_mask():
    return np.arange(sum(h * w for h, w in MAP_SIZES)) % [[7], [5]] == 3


def store():
    import torch
    import transformers

    rng = np.random.default_rng(0)
    problems = {name: _grid(torch, rng, name) for name in GRIDS}
    problems |= {name: _convolution(rng, *own) for name, own in CONVOLUTIONS.items()}
    problems |= {f"module_{columns}": _module(torch, rng, columns) for columns in (2, 4)}
    arrays = {
        f"{name}.{key}": array
        for name, problem in problems.items()
        for key, array in _problem(torch, rng, *problem).items()
    }
    np.savez_compressed(PATH, versions=[torch.__version__, transformers.__version__], **arrays)
