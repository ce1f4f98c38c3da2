"""The CPU backend under qemu. Debian's packages are qemu-user and g++-aarch64-linux-gnu."""

import platform

import pytest

from tests.support import cpu_server

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(platform.machine() != "x86_64", reason="these start from an x86 build"),
]


@pytest.mark.parametrize(
    ("emulator", "config", "instruction_set"),
    [
        ("qemu-aarch64", "aarch64", "baseline"),
        ("qemu-x86_64 -cpu qemu64", None, "baseline"),  # Nothing after SSE3.
        ("qemu-x86_64 -cpu Haswell", None, "avx2"),
    ],
)
def test_conformance(emulator, config, instruction_set):
    with cpu_server.start(*emulator.split(), cpu_server.build(config=config)) as device:
        assert device.instruction_set == instruction_set
        cpu_server.check_all(device)
