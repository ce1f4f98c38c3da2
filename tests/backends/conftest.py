import pytest

from build_defs import bazel


@pytest.fixture(scope="session")
def built():
    """The folder `cc` of Bazel's output, with the emulator's libraries and the sanitized server."""
    return bazel.build("//cc/testing:all", "//cc/testing/cpu:sanitized_server") / "cc"
