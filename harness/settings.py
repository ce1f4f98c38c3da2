"""The package's own checks of settings, which make every attribute that is not a tensor's type.

`settings.NAME` is the `settings` module of that family, or else that module of `tf_roi.core`.
"""

import importlib
import sys
import types
from pathlib import Path
from typing import Any

_FOLDER = Path(__file__).resolve().parents[1] / "tf_roi"
# Under another name, since importing them through `tf_roi` would need TensorFlow.
_PACKAGE = sys.modules["plain_tf_roi"] = types.ModuleType("plain_tf_roi")
_PACKAGE.__path__ = [str(_FOLDER)]


def __getattr__(name: str) -> Any:
    for path in (f"families/{name}/settings", f"core/{name}/settings", f"core/{name}"):
        if (_FOLDER / f"{path}.py").exists():
            return importlib.import_module(f"{_PACKAGE.__name__}.{path.replace('/', '.')}")
    raise AttributeError(name)
