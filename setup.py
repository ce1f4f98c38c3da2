"""Builds the op library with Bazel. The package's metadata is in pyproject.toml."""

import json
import os
import shutil
import sys
from pathlib import Path

from setuptools import Extension, setup
from setuptools.command.bdist_wheel import bdist_wheel
from setuptools.command.build_ext import build_ext

sys.path.insert(0, str(Path(__file__).parent))

from build_defs import bazel, find_tensorflow

TENSORFLOW = find_tensorflow.wanted()


class BuildWithBazel(build_ext):
    def get_ext_filename(self, fullname: str) -> str:
        return os.path.join(*fullname.split(".")) + ".so"

    def run(self) -> None:
        libraries = ["libtf_roi.so", "libtf_roi_xla.so"]
        wanted = libraries[:1] if os.environ.get("TF_ROI_XLA") == "0" else libraries
        # The XLA library first, since its one source file takes longest.
        targets = [*(f"//:{name}" for name in reversed(wanted)), "//:cuda_info"]
        manylinux = os.environ.get("TF_ROI_MANYLINUX") == "1"
        built = bazel.build(*targets, config="manylinux" if manylinux else None)
        in_place = self.inplace or self.editable_mode
        package = (bazel.ROOT if in_place else Path(self.build_lib)) / "tf_roi"
        package.mkdir(parents=True, exist_ok=True)
        # A running program may have an old file mapped, so it is replaced and not overwritten.
        for name in libraries:
            (package / name).unlink(missing_ok=True)
        for name in wanted:
            shutil.copyfile(built / name, package / name)
        cuda = json.loads((built / "cuda_info.json").read_text())
        info = {"tensorflow_version": TENSORFLOW.version, **cuda}
        (package / "_build_info.json").write_text(json.dumps(info))


class AnyPythonWheel(bdist_wheel):
    """The library does not use Python's C API, so one wheel serves every Python version."""

    def get_tag(self) -> tuple[str, str, str]:
        return "py3", "none", super().get_tag()[2]


setup(
    # An installer puts this into its build environment, and then runs this file again.
    setup_requires=[] if TENSORFLOW.site_packages else [TENSORFLOW.requirement],
    # TensorFlow up to 2.22 lets pip choose NumPy 2.6, and then fails as it is imported.
    install_requires=[TENSORFLOW.requirement, "numpy<2.6"],
    ext_modules=[Extension("tf_roi.libtf_roi", sources=[])],
    cmdclass={"build_ext": BuildWithBazel, "bdist_wheel": AnyPythonWheel},
)
