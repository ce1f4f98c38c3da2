"""Runs tests/on_gpu_device in a process whose TensorFlow has the driver double as its GPU."""

import os
import shutil
from pathlib import Path

import pytest
import tensorflow as tf

import tf_roi
from build_defs import compilers
from tests import records
from tests.support import processes

# What TensorFlow must be able to open before it lists a GPU.
NVIDIA_LIBRARIES = [
    "libcuda.so.1",
    "libnvidia-ml.so.1",
    "libcudart.so.12",
    "libcudnn.so.9",
    "libcublas.so.12",
    "libcublasLt.so.12",
    "libcufft.so.11",
    "libcusolver.so.11",
    "libcusparse.so.12",
]


def give_up(reason):
    """Nothing else runs the GPU's OpKernels, so CI must."""
    (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)


def search_path():
    """XLA needs ptxas, which lies beside nvcc."""
    if shutil.which("ptxas"):
        return os.environ["PATH"]
    return os.pathsep.join([os.environ["PATH"], str(Path(compilers.fetch_nvcc()).parent)])


@pytest.mark.skipif(
    bool(tf.config.list_physical_devices("GPU")), reason="the other tests use the real GPU"
)
@pytest.mark.skipif(not records.ALL, reason="this family runs on the host alone")
def test_on_the_driver_double(built, tmp_path):
    if not tf.test.is_built_with_cuda():
        give_up("this TensorFlow has no GPU device")
    if not tf_roi.build_info()["cuda_architectures"]:
        give_up("a build without CUDA has no GPU OpKernels")
    for name in NVIDIA_LIBRARIES:
        (tmp_path / name).symlink_to(built / "testing" / "driver" / "libdriver_double.so")
    package = shutil.copytree(Path(tf_roi.__file__).parent, tmp_path / "tf_roi")
    shutil.copyfile(built / "testing" / "libtf_roi.so", package / "libtf_roi.so")
    code = """
        import ctypes, sys
        ctypes.CDLL("libcuda.so.1", ctypes.RTLD_GLOBAL)  # So that the emulator finds it.
        sys.path.insert(0, sys.argv[1])
        import pytest, tf_roi
        # TensorFlow can hang after a device has failed to start, so the first failure ends the run.
        sys.exit(pytest.main(["-qx", "-p", "no:cacheprovider", "tests/on_gpu_device"]))
    """
    output = processes.run_python(
        code,
        tmp_path,
        fresh=True,
        PATH=search_path(),
        XLA_FLAGS="--xla_gpu_enable_command_buffer=",  # The double has no CUDA graphs.
        LD_LIBRARY_PATH=os.pathsep.join([str(tmp_path), os.environ.get("LD_LIBRARY_PATH", "")]),
    )
    print(output)
    if "SKIPPED" in output:
        give_up("the others passed, but: " + output[output.index("SKIPPED") :])
