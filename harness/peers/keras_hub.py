"""KerasHub, once `environments.keras_hub_folder()` is on the path."""

import importlib
from typing import Any


def their_layers() -> tuple[Any, Any, Any]:
    """The classes of its suppression, its label encoder and its anchor generator."""
    layers = importlib.import_module("keras_hub.layers")
    encoder = importlib.import_module("keras_hub.src.models.retinanet.retinanet_label_encoder")
    return layers.NonMaxSuppression, encoder.RetinaNetLabelEncoder, layers.AnchorGenerator
