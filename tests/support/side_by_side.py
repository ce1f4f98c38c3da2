"""Like tests.gpu.checks, with the emulator's blocks in several processes."""

import ctypes
import mmap
import os
import subprocess
import sys

from harness.device import Device
from tests.gpu import checks
from tests.support.processes import ROOT


class SharedDevice(Device):
    def __init__(self, library):
        super().__init__(library)
        self._allocations = []

    def call(self, name, *arguments):
        if name == "Allocate":
            pointer, size = arguments
            memory = ctypes.c_char.from_buffer(mmap.mmap(-1, size, mmap.MAP_SHARED))
            self._allocations.append(memory)
            ctypes.cast(pointer, ctypes.POINTER(ctypes.c_void_p))[0] = ctypes.addressof(memory)
            ctypes.memset(ctypes.addressof(memory), 0xFF, size)
        elif name != "Free":
            super().call(name, *arguments)


def run(built, *patterns, **environment):
    """Returns the finished process."""
    command = [
        sys.executable,
        "-m",
        __name__,
        built / "testing" / "libemulated_plain.so",
        *patterns,
    ]
    environment = os.environ | environment
    return subprocess.run(
        command, cwd=ROOT, env=environment, capture_output=True, text=True, timeout=600
    )


if __name__ == "__main__":
    os.environ["TF_ROI_BLOCK_PROCESSES"] = "6"
    checks.run(SharedDevice(sys.argv[1]), *sys.argv[2:])
