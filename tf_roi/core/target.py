"""What is being exported to, if anything."""

import contextvars
from typing import Literal

Target = Literal["stock", "onnx", "litert"]
current: contextvars.ContextVar[Target | None] = contextvars.ContextVar("target", default=None)
