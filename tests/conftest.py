import pytest

from tests.support.lazy import tf


def pytest_generate_tests(metafunc):
    if "device" in metafunc.fixturenames:
        has_gpu = bool(tf.config.list_physical_devices("GPU"))
        metafunc.parametrize("device", ["CPU", "GPU"][: 1 + has_gpu], indirect=True)


@pytest.fixture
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
