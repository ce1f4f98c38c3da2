import pytest
import tensorflow as tf


@pytest.fixture(params=["CPU", "GPU"] if tf.config.list_physical_devices("GPU") else ["CPU"])
def device(request):
    """Runs the test on the CPU, and on a GPU too if TensorFlow sees one."""
    with tf.device(request.param):
        yield request.param


@pytest.fixture
def cpu():
    """For what only the CPU kernels do, such as raising on a bad box."""
    with tf.device("CPU"):
        yield


def pytest_collection_modifyitems(items):
    """The longest files start first, so that the workers end together."""
    items.sort(key=lambda item: item.path.parent.name != "backends")
