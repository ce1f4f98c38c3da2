import gc
import importlib
import os
import tempfile
from pathlib import Path
from unittest import mock

import pytest

from build_defs import bazel
from tests.cases import memo

_FAMILIES = sorted(
    x.parent.name for x in Path(__file__).parent.glob("tf_roi/families/*/__init__.py")
)

# Keras imports OpenCV, which sets LD_LIBRARY_PATH. With that, Bazel would build everything again.
with mock.patch.dict(os.environ):
    importlib.import_module("cv2")
# Workers share a real GPU, and TF32 would make their results differ from the references.
os.environ.setdefault("TF_FORCE_GPU_ALLOW_GROWTH", "true")
os.environ["NVIDIA_TF32_OVERRIDE"] = "0"
# To get over a step that fails, tf2onnx copies its graph before each. That is a fifth of its time.
os.environ["TF2ONNX_CATCH_ERRORS"] = "FALSE"
# Tracing makes millions of objects, and looking for cycles among them takes a tenth of the time.
gc.set_threshold(100_000, 20, 100)


def pytest_configure(config):
    if (os.environ.get("TF_ROI_FAMILY") or _FAMILIES[0]) not in _FAMILIES:
        raise pytest.UsageError(f"FAMILY must be one of {', '.join(_FAMILIES)}")
    if memo.VARIABLE not in os.environ:
        folder = tempfile.TemporaryDirectory()
        os.environ[memo.VARIABLE] = folder.name
        config.add_cleanup(folder.cleanup)


def _concerns(item, family):
    """A test is for every family, unless its mark or its file's name says otherwise."""
    if mark := item.get_closest_marker("only_for"):
        return family in mark.args
    names = item.path.parent.name, item.path.stem.removeprefix("test_")
    owners = [own for own in _FAMILIES if any(name.startswith(own) for name in names)]
    return family in owners or not owners


def pytest_collection_modifyitems(items):
    if family := os.environ.get("TF_ROI_FAMILY"):
        items[:] = [item for item in items if _concerns(item, family)]


def pytest_collection_finish():
    gc.freeze()


@pytest.fixture(scope="session")
def built():
    """The folder `cc` of Bazel's output, with what is built only for the tests."""
    return bazel.build("//cc/testing:programs") / "cc"


@pytest.fixture(autouse=True, scope="session")
def _set_up_tensorflow(doctest_namespace):
    """Imported late, since the process that only starts the workers does not need it."""
    import keras
    import tensorflow as tf
    from tensorflow.python.util import tf_stack

    import tf_roi

    tf.config.experimental.enable_tensor_float_32_execution(False)
    tf.debugging.disable_traceback_filtering()  # It wraps every op, and each records its stack.
    if not os.environ.get("TF_ROI_OP_STACKS"):
        # Each op of a graph records where it was made, which is a tenth of the time of tracing.
        stack = tf_stack.extract_stack()
        tf_stack.extract_stack = lambda stacklevel=1: stack
    doctest_namespace.update(keras=keras, tf=tf, tf_roi=tf_roi)
