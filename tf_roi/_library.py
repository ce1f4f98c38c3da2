"""Loads the op library, after checking that it fits the installed TensorFlow."""

import ctypes
import functools
import json
import os
import re
import warnings
from importlib import metadata
from pathlib import Path
from typing import Any

import tensorflow as tf

from tf_roi import _tf_private

_FOLDER = Path(__file__).resolve().parent
_REBUILD = (
    "pip install --force-reinstall --no-deps --no-cache-dir <tf_roi's source folder or git URL>"
)


def library_path() -> str:
    """Returns the path of the op library, which a C or C++ server loads with `TF_LoadLibrary`.

    Example:

    >>> tf_roi.library_path().endswith("libtf_roi.so")
    True
    """
    return str(_FOLDER / "libtf_roi.so")


def build_info() -> dict[str, Any]:
    """Describes the op library.

    Returns:
        A dict of `version`; `tensorflow_version`, which the library was built against;
        `cuda_version`, such as "12.9", and `cuda_architectures`, which are None and empty for a
        CPU-only build; `instruction_set`, which the CPU kernels use in this process; and `xla`,
        whether the ops can be compiled.

    Example:

    >>> tf_roi.build_info()["instruction_set"] in ("baseline", "avx2", "avx512")
    True
    """
    return {
        "version": metadata.version("tf_roi"),
        **_BUILT,
        "instruction_set": _INSTRUCTION_SET,
        "xla": _XLA_FAILURE is None,
    }


@functools.cache
def warn_if_gpu_is_unused() -> None:
    """Called at first use: at import, listing devices would come before CUDA_VISIBLE_DEVICES."""
    if not _BUILT["cuda_architectures"] and tf.config.list_physical_devices("GPU"):
        warnings.warn(
            "TensorFlow sees a GPU, but tf_roi was built without CUDA, so its ops run on the CPU. "
            f"To rebuild it: TF_ROI_CUDA=1 {_REBUILD}",
            stacklevel=2,
        )


@functools.cache
def supports_jit() -> bool:
    """Whether a layer can be compiled. Warns, once, if the XLA library is why not."""
    if _XLA_FAILURE is not None:
        warnings.warn(
            f"tf_roi's XLA library did not load ({_XLA_FAILURE}), so Keras runs models with its "
            f"layers without XLA. To rebuild it: {_REBUILD}",
            stacklevel=2,
        )
        return False
    # A program is compiled for one device, where every op must have a kernel.
    return bool(_BUILT["cuda_architectures"]) or not tf.config.list_physical_devices("GPU")


def _load_xla() -> str | None:
    """Returns what went wrong, if anything."""
    path = _FOLDER / "libtf_roi_xla.so"
    try:
        tf.load_library(str(path))
    except (OSError, tf.errors.OpError) as error:
        return str(error) if path.exists() else f"{path} is missing"
    return None


def _read_build() -> dict[str, Any]:
    record = _FOLDER / "_build_info.json"
    if not (record.exists() and os.path.exists(library_path())):
        raise ImportError(
            f"{_FOLDER} has no compiled library. In a source checkout, run `make build`, or leave "
            "the folder so that it does not hide the installed package."
        )
    built = json.loads(record.read_text())
    # Checked before loading, because a mismatched C++ ABI can crash the process.
    if built["tensorflow_version"].split(".")[:2] != tf.__version__.split(".")[:2]:
        raise ImportError(
            f"tf_roi was built for TensorFlow {built['tensorflow_version']}, but {tf.__version__} "
            f"is installed. To rebuild it: {_REBUILD}"
        )
    return built


def _load_ops() -> Any:
    try:
        return tf.load_op_library(library_path())
    except tf.errors.NotFoundError as error:
        if "undefined symbol" in error.message:
            cause = "It was built for another build of TensorFlow."
        elif re.search(r"version `(GLIBC|CXXABI|GCC)\S* not found", error.message):
            cause = "It needs a newer C or C++ runtime than this Python has loaded."
        else:
            cause = "It is damaged, or was built for another kind of machine."
        raise ImportError(
            f"tf_roi's library did not load: {error.message}\n{cause} To rebuild it: {_REBUILD}"
        ) from None


def _read_instruction_set() -> str:
    query = ctypes.CDLL(library_path()).TfRoiInstructionSet
    query.restype = ctypes.c_char_p
    if query() is None:
        raise ImportError(
            f"TF_ROI_ISA is {os.environ['TF_ROI_ISA']!r}, but must be baseline, avx2 or avx512."
        )
    return query().decode()


def _check_cache_limit() -> None:
    query = ctypes.CDLL(library_path()).TfRoiCacheLimitIsValid
    query.restype = ctypes.c_bool
    if not query():
        raise ImportError(
            f"TF_ROI_CACHE_MB is {os.environ['TF_ROI_CACHE_MB']!r}, but must be a whole number of "
            "megabytes, or 0 for no cache."
        )


_BUILT = _read_build()
raw_ops = _load_ops()
OP_NAMES = [name.replace("_", ">") for name in dir(raw_ops) if name.startswith("TfRoi_")]
_INSTRUCTION_SET = _read_instruction_set()
_check_cache_limit()
_XLA_FAILURE = _load_xla()
for _name in OP_NAMES:
    _tf_private.vectorize_by_looping(_name)
