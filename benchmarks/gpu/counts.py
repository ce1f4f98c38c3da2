"""Runs ops on the emulator, and counts what each of their launches does."""

import contextlib
import ctypes
import functools
import mmap
import re
import subprocess
from collections.abc import Callable, Iterator
from ctypes import c_int64, c_void_p
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from benchmarks.tasks import Variant
from harness.device import Device

_MULTIPROCESSORS = 132  # An H100's or H200's.
_MEMORY_BYTES = 4 << 30  # Only what is touched takes any room.
_ALIGNMENT = 256
_BYTES_OF_NOTES = 1 / 4  # The meter's, for each byte of memory.
_Report = ctypes.CFUNCTYPE(None, ctypes.POINTER(c_int64))

# Arithmetic, comparisons and conversions in float64 on x86-64 and on aarch64, and libm's functions.
_FLOAT64 = re.compile(
    r"\t(?:(?:add|sub|mul|div|sqrt|min|max|u?comi|cmp\w*)sd|cvt\w*sd\w*)\s"
    r"|\t(?:f(?:add|sub|mul|div|sqrt|cmpe?|rint\w|cvt\w*)|[su]cvtf)\s.*\bd\d"
    r"|<(?:fma|floor|ceil|exp|log|atan2|fmod)@"
)


class Launch(NamedTuple):
    steps: int  # Of all warps. A step is a basic block, and a warp takes its slowest lane's.
    chain: int  # The steps of the slowest block, which between barriers takes its slowest warp's.
    bytes: int
    float64: int  # Operations, of all threads.
    hand_overs: int  # How often one block must wait for the result of another.


def total(launches: list[Launch]) -> Launch:
    return Launch(*map(sum, zip(*launches, strict=True)))


class _Setup(ctypes.Structure):
    """As in cc/testing/meter.cc."""

    _fields_ = (
        ("memory", c_void_p),
        ("memory_bytes", c_int64),
        ("sectors", c_void_p),
        ("code", c_void_p),
        ("float64_operations", c_void_p),
        ("report", _Report),
        ("multiprocessors", c_int64),
    )


@functools.cache
def _read_code(library: Path) -> tuple[int, np.ndarray]:
    """The offset of TfRoiMeter, and the float64 operations of the step that starts at each one."""
    command = ["objdump", "--disassemble", "--no-show-raw-insn", "--section=.text", str(library)]
    listing = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    operations = np.zeros(library.stat().st_size, np.uint16)
    for step in re.split(r"<__sanitizer_cov_trace_pc>\n", listing)[1:]:
        if start := re.match(r" +(\w+):", step):
            own_function = step.partition("\n\n")[0]
            operations[int(start[1], 16)] = len(_FLOAT64.findall(own_function))
    [meter] = re.findall(r"^(\w+) <TfRoiMeter>:", listing, re.MULTILINE)
    return int(meter, 16), operations


def _zeros(size: float) -> ctypes.c_char:
    """The first byte of new memory, which it keeps alive."""
    return ctypes.c_char.from_buffer(mmap.mmap(-1, int(size), mmap.MAP_PRIVATE))


class _MeteredDevice(Device):
    """Its arrays lie in one range of memory, by which the meter knows them."""

    def __init__(self, library: Path) -> None:
        super().__init__(library)
        self._path, self._memory, self._used = library, _zeros(_MEMORY_BYTES), 0

    def call(self, name: str, *arguments: Any) -> None:
        if name == "Allocate":
            pointer, size = arguments
            if self._used + size > _MEMORY_BYTES:
                raise MemoryError(f"the meter has room for only {_MEMORY_BYTES} bytes")
            ctypes.cast(pointer, ctypes.POINTER(c_void_p))[0] = (
                ctypes.addressof(self._memory) + self._used
            )
            self._used += size + -size % _ALIGNMENT
        elif name != "Free":
            super().call(name, *arguments)

    @contextlib.contextmanager
    def counting(self) -> Iterator[list[Launch]]:
        launches: list[Launch] = []
        meter, sectors = self._library.TfRoiMeter, _zeros(_MEMORY_BYTES * _BYTES_OF_NOTES)
        meter_offset, operations = _read_code(self._path)
        setup = _Setup(
            memory=ctypes.addressof(self._memory),
            memory_bytes=_MEMORY_BYTES,
            sectors=ctypes.addressof(sectors),
            code=(ctypes.cast(meter, c_void_p).value or 0) - meter_offset,
            float64_operations=operations.ctypes.data,
            report=_Report(lambda counts: launches.append(Launch(*counts[: len(Launch._fields)]))),
            multiprocessors=_MULTIPROCESSORS,
        )
        meter(ctypes.byref(setup))
        try:
            yield launches
        finally:
            meter(None)


def count(library: Path, make_variant: Callable[[Device], Variant]) -> list[Launch]:
    """`library` is the emulator's plain build."""
    device = _MeteredDevice(library)
    variant = make_variant(device)
    with device.counting() as launches:
        variant.run()
    return launches
