"""Device memory, op calls and timing, through cc/testing/entry_points.cu."""

import ctypes
import math
import weakref
from collections.abc import Callable, Iterator, Sequence
from ctypes import POINTER, c_char_p, c_float, c_int, c_int64, c_void_p
from pathlib import Path
from typing import Any

import numpy as np

Shape = tuple[int, ...]
_Allocator = ctypes.CFUNCTYPE(c_void_p, c_int64)
_Work = ctypes.CFUNCTYPE(None)


class _Tensor(ctypes.Structure):
    _fields_ = (("data", c_void_p), ("rank", c_int64), ("dims", POINTER(c_int64)))


_SIGNATURES: dict[str, list[Any]] = {
    "Run": [c_char_p, c_char_p, POINTER(_Tensor), c_int, c_int, _Allocator],
    "Allocate": [POINTER(c_void_p), c_int64],
    "Free": [c_void_p],
    "Copy": [c_void_p, c_void_p, c_int64],
    "Read": [c_void_p, c_int64],
    "Time": [_Work, POINTER(c_float)],
}


class Device:
    def __init__(self, library: Path | str) -> None:
        self._library = ctypes.CDLL(str(library))
        for name, arguments in _SIGNATURES.items():
            function = getattr(self._library, f"TfRoi{name}")
            function.argtypes, function.restype = arguments, c_char_p

    def call(self, name: str, *arguments: Any) -> None:
        if message := getattr(self._library, f"TfRoi{name}")(*arguments):
            raise RuntimeError(message.decode())

    def run(self, op: "Op") -> None:
        op.launch()

    def upload(self, values: Any, dtype: str | None = None, misaligned: bool = False) -> "Array":
        """Values that bfloat16 cannot hold are cut short."""
        dtype = dtype or values.dtype.name
        host = np.asarray(values, np.float32 if dtype == "bfloat16" else dtype, order="C")
        if dtype == "bfloat16":
            host = (host.view(np.uint32) >> 16).astype(np.uint16)
        array = Array(self, host.shape, dtype, misaligned)
        if array.nbytes:
            self.call("Copy", array.data, host.ctypes.data, array.nbytes)
        return array

    def seconds(self, queue_work: Callable[[], Any]) -> float:
        # ctypes would only print an exception from a callback.
        failures, milliseconds = [], c_float()

        def guarded() -> None:
            try:
                queue_work()
            except Exception as failure:
                failures.append(failure)

        self.call("Time", _Work(guarded), ctypes.byref(milliseconds))
        if failures:
            raise failures[0]
        return milliseconds.value / 1e3


class Array:
    """An allocation of its own, so that a sanitizer sees any access past its end."""

    def __init__(
        self, device: Device, shape: Sequence[int], dtype: str, misaligned: bool = False
    ) -> None:
        self.device, self.shape, self.dtype = device, tuple(shape), dtype
        self._storage = np.dtype("uint16" if dtype == "bfloat16" else dtype)
        self.nbytes = math.prod(shape) * self._storage.itemsize
        offset, start = self._storage.itemsize * misaligned, c_void_p()
        device.call("Allocate", ctypes.byref(start), max(offset + self.nbytes, 1))
        weakref.finalize(self, device.call, "Free", start).atexit = False
        self.data = (start.value or 0) + offset

    def like(self, dtype: str | None = None) -> "Array":
        """A new one of the same shape, for an op to write."""
        return Array(self.device, self.shape, dtype or self.dtype)

    def download(self) -> np.ndarray:
        host = np.empty(self.shape, self._storage)
        if self.nbytes:
            self.device.call("Copy", host.ctypes.data, self.data, self.nbytes)
        return (host.astype(np.uint32) << 16).view(np.float32) if self.dtype == "bfloat16" else host


def _text(value: Any) -> str:
    if isinstance(value, (list, tuple)):
        return ",".join(map(_text, value))
    spellings = {
        "True": "1",
        "False": "0",
        "float16": "half",
        "float32": "float",
        "float64": "double",
    }
    return spellings.get(str(value), str(value))


def attributes_text(attributes: dict[str, Any]) -> str:
    return "".join(f"{name}={_text(value)};" for name, value in attributes.items())


class Op:
    """A raw op with its tensors. Calling it queues the work, and reuses the same workspace."""

    def __init__(
        self,
        name: str,
        attributes: dict[str, Any],
        inputs: Sequence[Array | Shape],
        outputs: Sequence[Array],
    ) -> None:
        self.inputs, self.outputs, self.workspace = inputs, outputs, list[Array]()
        self.name, self.attributes = f"TfRoi>{name}", attributes
        self._texts = self.name.encode(), attributes_text(attributes).encode()
        tensors = [
            _Tensor(getattr(item, "data", None), len(shape), (c_int64 * len(shape))(*shape))
            for item in [*inputs, *outputs]
            for shape in [item.shape if isinstance(item, Array) else item]
        ]
        self._tensors = (_Tensor * len(tensors))(*tensors)

    def __call__(self) -> None:
        self.outputs[0].device.run(self)

    def launch(self) -> None:
        device = self.outputs[0].device
        kept: Iterator[Array] = iter(self.workspace.copy())

        def allocate(size: int) -> int:
            array = next(kept, None)
            if array is None:
                self.workspace.append(array := Array(device, [size], "uint8"))
            return array.data

        counts = len(self.inputs), len(self.outputs)
        device.call("Run", *self._texts, self._tensors, *counts, _Allocator(allocate))


def types_of(**optional: Array | None) -> dict[str, list[str]]:
    """The attributes that TensorFlow reads off inputs that may be left out."""
    return {name: [array.dtype] if array else [] for name, array in optional.items()}
