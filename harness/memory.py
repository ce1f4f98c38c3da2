"""The memory that this process has in use."""

import ctypes
import gc
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any


def memory_bytes(field: str) -> int:
    """VmRSS is this process's memory now, and VmHWM its peak."""
    return 1024 * int(re.findall(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())[0])


def peak_bytes(run: Callable[[], Any]) -> tuple[int, Any]:
    """How far one call raises the memory in use, and its results, which may be held."""
    # Garbage, or free memory that malloc holds, would hide an allocation.
    gc.collect()
    ctypes.CDLL(None).malloc_trim(0)
    Path("/proc/self/clear_refs").write_text("5")  # Resets the peak.
    before = memory_bytes("VmRSS")
    results = run()
    return memory_bytes("VmHWM") - before, results
