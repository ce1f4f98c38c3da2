"""TensorFlow Model Garden's pooler, which the column for TensorFlow holds on its own workload."""

import importlib
import sys
import types
from typing import Any

from harness.peers.environments import package_folder

__version__ = "2.20.0"


def load() -> Any:
    """Imports the one module. Its parent packages would import every model, and their needs."""
    folder = package_folder(f"tf-models-official=={__version__}")
    for name in ("official", "official.vision", "official.vision.ops"):
        package = sys.modules[name] = types.ModuleType(name)
        package.__path__ = [str(folder.joinpath(*name.split(".")))]
    return importlib.import_module(
        "official.vision.ops.spatial_transform_ops"
    ).multilevel_crop_and_resize
