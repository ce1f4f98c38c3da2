"""Runs the conformance checks on cc/testing/cpu/server.cc, however that was built or is started."""

import contextlib
import ctypes
import fnmatch
import os
import struct
import subprocess

from benchmarks.gpu.device import Array, Device, attributes_text
from build_defs import bazel
from tests.cases import roi_align
from tests.gpu import checks, regions

# On a CPU, bad data is an error, and there is no workspace.
_GPU_ONLY = ["*_bad_*", "*_workspace"]
_LIBC = ctypes.CDLL(None)


def _numbers(*values):
    return struct.pack(f"<{len(values)}q", *values)


class ServerDevice(Device):
    """Arrays stay in this process, and travel with each op."""

    def __init__(self, process):
        self._process = process
        self.instruction_set = self._read().decode()

    def call(self, name, *arguments):
        if name == "Allocate":
            assert _LIBC.posix_memalign(arguments[0], 64, ctypes.c_size_t(arguments[1])) == 0
        else:
            {"Free": _LIBC.free, "Copy": ctypes.memmove}[name](*arguments)

    def _read(self):
        head = self._process.stdout.read(8)
        assert head, f"the server ended with status {self._process.wait()}"
        return self._process.stdout.read(*struct.unpack("<q", head))

    def run(self, op):
        write = self._process.stdin.write
        for text in (op.name, attributes_text(op.attributes)):
            write(_numbers(len(text)) + text.encode())
        write(_numbers(len(op.inputs), len(op.outputs)))
        for position, item in enumerate([*op.inputs, *op.outputs]):
            if not isinstance(item, Array):
                write(_numbers(len(item), *item, 0, 0))
                continue
            write(_numbers(len(item.shape), *item.shape, item.data % 64, item.nbytes))
            if position < len(op.inputs):
                write(ctypes.string_at(item.data, item.nbytes))
        self._process.stdin.flush()
        message = self._read()
        for output in op.outputs:
            ctypes.memmove(output.data, self._read(), output.nbytes)
        assert not message, message.decode()


def build(config=None):
    return bazel.build("//cc/testing/cpu:server", config=config) / "cc/testing/cpu/server"


@contextlib.contextmanager
def start(*command, instruction_set=""):
    environment = os.environ | {"TF_ROI_ISA": instruction_set}
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(command, env=environment, **pipes) as process:
        yield ServerDevice(process)
    assert process.returncode == 0  # Leaks are reported at the end.


def check_all(device):
    names = [n for n in checks.all_checks() if not any(fnmatch.fnmatch(n, p) for p in _GPU_ONLY)]
    checks.run(device, *names)
    for case in roi_align.streamed_cases().values():
        regions.conforms(case, device)
