import pytest

from build_defs import bazel


@pytest.fixture(scope="session")
def built():
    """The folder `cc` of Bazel's output, with what is built only for the tests."""
    return bazel.build("//cc/testing:programs") / "cc"
