"""Builds the CUDA backend with nothing but nvcc. The machine needs no GPU for that."""

import importlib.util
import json
import os
import re
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
_SOURCES = ["**/*.cu", "core/*.cc", "operator/*.cc", "families/*/operator.cc"]
_FLAGS = ROOT / "cc" / "cuda" / "nvcc_flags.txt"


def _xla_headers() -> list[str]:
    """JAX's or TensorFlow's. Neither is imported, since it would take most of a GPU's memory."""
    found = filter(None, map(importlib.util.find_spec, ["jaxlib", "tensorflow"]))
    return [str(Path(package.origin or "").parent / "include") for package in found][:1]


def _output_of(*command: str) -> str:
    return subprocess.run(command, cwd=ROOT, capture_output=True, text=True).stdout.strip()


def _is_current(target: Path) -> bool:
    """By the list of files that nvcc read when it made `target`."""
    if not target.exists():
        return False
    _, *read = target.with_suffix(".d").read_text().replace(":", " ").replace("\\", " ").split()
    paths = [_FLAGS, *(ROOT / name for name in read)]
    return all(path.exists() and path.stat().st_mtime < target.stat().st_mtime for path in paths)


def build(architecture: str = "native") -> Path:
    """Returns the library's path. `architecture` is like 90, or `native` for this machine's GPU."""
    program = os.environ.get("TF_ROI_NVCC", "nvcc")
    [release] = re.findall(r"release ([\d.]+)", _output_of(program, "--version"))
    nvcc = [program, f"-arch={architecture if architecture == 'native' else 'sm_' + architecture}"]
    folder = ROOT / "build" / "gpu" / architecture
    objects = folder / f"objects_{release}"
    objects.mkdir(parents=True, exist_ok=True)
    flags = ["--options-file", str(_FLAGS), "-I.", "-lineinfo"]
    flags += [f"-isystem={headers}" for headers in _xla_headers()]
    patterns = _SOURCES + ["xla/cuda_handler.cc" for _ in _xla_headers()]

    def compile_one(source: Path) -> str:
        target = objects / f"{'_'.join(source.relative_to(ROOT).parts)}.o"
        if not _is_current(target):
            command = [*nvcc, *flags, "-MMD", "-c", str(source), "-o", str(target)]
            subprocess.run(command, cwd=ROOT, check=True)
        return str(target)

    sources = [path for pattern in patterns for path in (ROOT / "cc").glob(pattern)]
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        compiled = list(pool.map(compile_one, sources))
    library = folder / "libtf_roi_cuda.so"
    exports = f"-Xlinker=--version-script={ROOT / 'build_defs' / 'exports.lds'}"
    subprocess.run([*nvcc, "-shared", exports, *compiled, "-o", str(library)], check=True)
    commit = _output_of("git", "describe", "--always", "--dirty") or "unknown"
    library.with_suffix(".json").write_text(json.dumps({"commit": commit, "nvcc": release}))
    return library


def origin(library: Path) -> dict[str, str]:
    """The commit and the nvcc of a library that `build` made."""
    notes = library.with_suffix(".json")
    return json.loads(notes.read_text()) if notes.exists() else {}
