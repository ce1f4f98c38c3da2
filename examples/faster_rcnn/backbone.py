"""ResNet-18 with a feature pyramid on top."""

from collections.abc import Mapping
from typing import Any

import keras
import numpy as np
from keras import layers

CHANNELS = 64
PRETRAINED = "timm/resnet18.a1_in1k"


def _convolve(x: Any, filters: int, size: int, stride: int, name: str, **settings: Any) -> Any:
    # With a stride, "same" would pad one side only, and the weights expect both.
    if stride > 1 and size > 1:
        x = layers.ZeroPadding2D(size // 2)(x)
    padding = "same" if stride == 1 else "valid"
    return layers.Conv2D(filters, size, stride, padding, name=name, **settings)(x)


def _block(x: Any, filters: int, stride: int, name: str, trainable: bool) -> Any:
    y = _convolve(x, filters, 3, stride, f"{name}.conv1", activation="relu", trainable=trainable)
    y = _convolve(y, filters, 3, 1, f"{name}.conv2", trainable=trainable)
    if stride > 1:
        x = _convolve(x, filters, 1, stride, f"{name}.downsample.0")
    return layers.ReLU()(x + y)


def build(strides: list[int]) -> keras.Model:
    """Maps images of 0 to 255, whose sides the last stride divides, to a map for each stride."""
    images = keras.Input((None, None, 3))
    mean, deviation = np.array([0.485, 0.456, 0.406]), np.array([0.229, 0.224, 0.225])
    x = layers.Rescaling((1 / 255 / deviation).tolist(), (-mean / deviation).tolist())(images)
    # The first layers are general, and the dearest to train.
    x = _convolve(x, 64, 7, 2, "conv1", activation="relu", trainable=False)
    x = layers.MaxPooling2D(3, 2)(layers.ZeroPadding2D(1)(x))
    stages = []
    for stage, filters in enumerate([64, 128, 256, 512][: strides[-1].bit_length() - 2], 1):
        x = _block(x, filters, 1 if stage == 1 else 2, f"layer{stage}.0", stage > 1)
        stages.append(x := _block(x, filters, 1, f"layer{stage}.1", stage > 1))

    merged = [layers.Conv2D(CHANNELS, 1)(stages[-1])]
    for finer in reversed(stages[-len(strides) : -1]):
        merged.insert(0, layers.Conv2D(CHANNELS, 1)(finer) + layers.UpSampling2D()(merged[0]))
    return keras.Model(images, [layers.Conv2D(CHANNELS, 3, padding="same")(x) for x in merged])


def set_weights(model: keras.Model, weights: Mapping[str, np.ndarray]) -> None:
    """Takes PyTorch's ResNet-18. Batches are too small to normalise, so that is folded in."""
    names = {layer.name for layer in model.layers}
    for key, kernel in weights.items():
        name = key.removesuffix(".weight")
        if name not in names:
            continue
        norm = name.replace("conv", "bn").replace("downsample.0", "downsample.1")
        scale = weights[f"{norm}.weight"] / np.sqrt(weights[f"{norm}.running_var"] + 1e-5)
        bias = weights[f"{norm}.bias"] - weights[f"{norm}.running_mean"] * scale
        model.get_layer(name).set_weights([kernel.transpose(2, 3, 1, 0) * scale, bias])


def load_weights(model: keras.Model, source: str) -> None:
    """`source` is a safetensors file, or a repository on Hugging Face."""
    from huggingface_hub import hf_hub_download
    from safetensors.numpy import load_file

    is_file = source.endswith(".safetensors")
    set_weights(
        model, load_file(source if is_file else hf_hub_download(source, "model.safetensors"))
    )
