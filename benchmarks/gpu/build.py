"""Builds the CUDA backend for this machine's GPU, with nothing but nvcc."""

import os
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
_SOURCES = ["**/*.cu", "core/*.cc", "operator/*.cc", "families/*/operator.cc"]


def build(folder: Path, xla_headers: str | None = None) -> Path:
    """Returns the path of the library. Given the headers' folder, it has the FFI handler too."""
    folder.mkdir(parents=True, exist_ok=True)
    nvcc = [os.environ.get("TF_ROI_NVCC", "nvcc"), "-arch=native"]
    flags = ["--options-file", "cc/cuda/nvcc_flags.txt", "-I.", "-lineinfo"]
    flags += ["-isystem", xla_headers] if xla_headers else []
    patterns = _SOURCES + (["xla/cuda_handler.cc"] if xla_headers else [])

    def compile_one(source: Path) -> str:
        target = str(folder / f"{'_'.join(source.relative_to(ROOT).parts)}.o")
        subprocess.run([*nvcc, *flags, "-c", str(source), "-o", target], cwd=ROOT, check=True)
        return target

    sources = [path for pattern in patterns for path in (ROOT / "cc").glob(pattern)]
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        objects = list(pool.map(compile_one, sources))
    library = folder / "libtf_roi_cuda.so"
    exports = f"-Xlinker=--version-script={ROOT / 'build_defs' / 'exports.lds'}"
    subprocess.run([*nvcc, "-shared", exports, *objects, "-o", str(library)], check=True)
    return library
