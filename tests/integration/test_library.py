"""Loading the op library."""

import json
import re
import shutil
from importlib import metadata
from pathlib import Path

import pytest
import tensorflow as tf
from packaging.requirements import Requirement

import tf_roi
from tests.support import helpers, processes
from tf_roi import _library

pytestmark = pytest.mark.only_for()


def test_build_info():
    assert tf_roi.build_info()["tensorflow_version"] == tf.__version__
    assert Path(tf_roi.library_path()).is_file()
    version = tf_roi.build_info()["cuda_version"]
    has_cuda = tf_roi.build_info()["cuda_architectures"]
    assert re.fullmatch(r"\d+\.\d", version) if has_cuda else version is None


def test_the_build_has_the_defines_that_tensorflow_asks_for():
    rule = (processes.ROOT / "build_defs" / "tensorflow_repository.bzl").read_text()
    asked = [flag[2:] for flag in tf.sysconfig.get_compile_flags() if flag.startswith("-D")]
    assert json.loads(re.search(r"defines = (.*),", rule)[1]) == asked


def test_installing_brings_no_numpy_that_tensorflow_fails_to_import_with():
    [numpy] = [x for x in map(Requirement, metadata.requires("tf_roi")) if x.name == "numpy"]
    assert list(numpy.specifier.filter(["2.5.3", "2.6.0"])) == ["2.5.3"]


def test_another_tensorflow_gets_the_command_to_rebuild():
    code = "import tensorflow as tf; tf.__version__ = '2.99.0'; import tf_roi"
    error = processes.run_python(code, succeeds=False)
    assert f"built for TensorFlow {tf.__version__}, but 2.99.0 is installed" in error
    assert "pip install --force-reinstall" in error


def test_unbuilt_source_folder_is_explained(tmp_path):
    unbuilt = shutil.ignore_patterns("*.so", "*.json")
    shutil.copytree(Path(tf_roi.__file__).parent, tmp_path / "tf_roi", ignore=unbuilt)
    code = "import sys; sys.path.insert(0, sys.argv[1]); import tf_roi"
    assert "make build" in processes.run_python(code, tmp_path, succeeds=False)


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        (b"GLIBCXX_3.4\0", b"GLIBCXX_9.9\0", "needs a newer C or C++ runtime"),
        (b"_ZN10tensorflow8OpKernelD", b"_ZN10tensorflow8OpKerneXD", "another build of TensorFlow"),
        (b"\x7fELF", b"text", "damaged"),
    ],
)
def test_a_library_that_cannot_load_says_why(tmp_path, old, new, cause):
    package = shutil.copytree(Path(tf_roi.__file__).parent, tmp_path / "tf_roi")
    library = package / "libtf_roi.so"
    library.write_bytes(library.read_bytes().replace(old, new))
    code = "import sys; sys.path.insert(0, sys.argv[1]); import tf_roi"
    error = processes.run_python(code, tmp_path, succeeds=False)
    assert "ImportError: tf_roi's library did not load" in error
    assert re.search(f"{re.escape(cause)}.* To rebuild it: pip install", error)


@pytest.mark.parametrize(
    ("name", "value", "allowed"),
    [("TF_ROI_ISA", "avx3", "baseline, avx2 or avx512"), ("TF_ROI_CACHE_MB", "1G", "a whole")],
)
def test_bad_environment_variable(name, value, allowed):
    error = processes.run_python("import tf_roi", succeeds=False, **{name: value})
    assert f"{name} is '{value}', but must be {allowed}" in error


def test_cpu_only_build_warns_once_about_a_gpu(monkeypatch):
    monkeypatch.setitem(_library._BUILT, "cuda_architectures", [])
    monkeypatch.setattr(tf.config, "list_physical_devices", lambda kind: [kind])
    _library.warn_if_gpu_is_unused.cache_clear()
    with pytest.warns(UserWarning, match="built without CUDA.*TF_ROI_CUDA=1") as caught:
        [
            tf_roi.roi_align(helpers.ramp(2, 2), [[0, 0, 1, 1]], 1, box_format="xyxy")
            for _ in range(2)
        ]
    assert len(caught) == 1
