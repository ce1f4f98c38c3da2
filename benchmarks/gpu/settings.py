"""The package's own `tf_roi.settings`, which makes every attribute that is not a tensor's type."""

import importlib
import sys
import types
from pathlib import Path
from typing import Any

# Under another name, since importing it through `tf_roi` would need TensorFlow.
_PACKAGE = sys.modules["tf_roi_settings"] = types.ModuleType("tf_roi_settings")
_PACKAGE.__path__ = [str(Path(__file__).resolve().parents[2] / "tf_roi" / "settings")]


def __getattr__(module: str) -> Any:
    if module.startswith("_"):
        raise AttributeError(module)
    return importlib.import_module(f"{_PACKAGE.__name__}.{module}")
