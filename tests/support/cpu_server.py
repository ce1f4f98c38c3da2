"""Runs the conformance checks on cc/testing/cpu/server.cc, however that was built or is started."""

import contextlib
import ctypes
import os
import struct
import subprocess

from build_defs import bazel
from harness.device import Array, Device, attributes_text
from tests import records
from tests.cases import roi_align
from tests.gpu import checks
from tests.records.roi_align import conforms

_LIBC = ctypes.CDLL(None)


def _numbers(*values):
    return struct.pack(f"<{len(values)}q", *values)


def _text(data):
    return _numbers(len(data)) + data


def _tensor(item, is_input):
    if not isinstance(item, Array):
        return _numbers(len(item), *item, 0, 0, 0)
    head = _numbers(len(item.shape), *item.shape) + _text(item.dtype.encode())
    return (
        head + _numbers(item.data % 64) + _text(ctypes.string_at(item.data, item.nbytes * is_input))
    )


def _request(op):
    """In the form of cc/testing/cpu/request.h."""
    parts = [_text(text.encode()) for text in (op.name, attributes_text(op.attributes))]
    parts += [_numbers(len(op.inputs), len(op.outputs)), *(_tensor(x, True) for x in op.inputs)]
    return b"".join([*parts, *(_tensor(x, False) for x in op.outputs)])


class ServerDevice(Device):
    """Arrays stay in this process, and travel with each op. `log` gets a copy of each request."""

    def __init__(self, process, log=None):
        self._process, self._log = process, log
        self.ops_run = set()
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
        request = _request(op)
        self.ops_run.add(op.name)
        if self._log:
            self._log.write(request)
        self._process.stdin.write(request)
        self._process.stdin.flush()
        message = self._read()
        for output in op.outputs:
            ctypes.memmove(output.data, self._read(), output.nbytes)
        assert not message, message.decode()


def build(program="server", config=None):
    return bazel.build(f"//cc/testing/cpu:{program}", config=config) / "cc/testing/cpu" / program


@contextlib.contextmanager
def start(*command, instruction_set="", log=None):
    environment = os.environ | {"TF_ROI_ISA": instruction_set}
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(command, env=environment, **pipes) as process:
        yield ServerDevice(process, log)
    assert process.returncode == 0  # Leaks are reported at the end.


def check_records(device):
    if records.ALL:
        checks.run(device, "-*_bad_*", "-*_workspace")  # Here bad data is an error.
    for record in records.ON_HOST:
        for check in record.backend_checks().values():
            check(device)


def check_all(device):
    check_records(device)
    if records.FAMILY in (None, "roi_align"):
        for case in roi_align.streamed_cases().values():
            conforms(case, device)
