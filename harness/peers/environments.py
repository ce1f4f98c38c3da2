"""The contestants, and the Python environment that each one runs in."""

import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

from build_defs.conda_tools import cache_folder


@dataclass(frozen=True)
class Contestant:
    label: str
    module: str  # Its file in each folder of benchmarks/operators.
    packages: str  # Whose versions are reported.
    pip_arguments: str = ""  # None are needed to run in this environment.

    def python(self) -> Path:
        """Makes the environment in the user's cache the first time."""
        if not self.pip_arguments:
            return Path(sys.executable)
        folder = cache_folder() / "peers" / self.label.lower().replace(" ", "")
        python, record = folder / "bin" / "python", folder / ".installed"
        if not record.exists() or record.read_text() != self.pip_arguments:
            print(f"Installing {self.label} into {folder}", file=sys.stderr)
            subprocess.run([sys.executable, "-m", "venv", str(folder)], check=True)
            install = [str(python), "-m", "pip", "install", "--quiet", *self.pip_arguments.split()]
            subprocess.run(install, check=True)
            record.write_text(self.pip_arguments)
        return python


def package_folder(*requirements: str) -> Path:
    """Installs packages, without what they need, into a folder of the user's cache."""
    folder = cache_folder() / "peers" / "+".join(requirements)
    if not folder.exists():
        install = ["install", "--quiet", "--no-deps", "--target", str(folder), *requirements]
        subprocess.run([sys.executable, "-m", "pip", *install], check=True)
    return folder


def keras_hub_folder() -> Path:
    """To go first on the path, before Keras is imported: KerasHub needs an older one."""
    return package_folder("keras-hub==0.32.0", "keras==3.15.1", "regex", "tokenizers")


OURS_COMPILED = Contestant("tf_roi, XLA", "ours_compiled", "tensorflow")
OURS = Contestant("tf_roi", "ours", "tf_roi")
FLOOR = Contestant("Memory floor", "memory_floor", "numpy")
TORCHVISION = Contestant(
    "torchvision", "pytorch", "torch torchvision", "torch==2.14.1 torchvision==0.29.1"
)
PADDLE = Contestant("Paddle", "paddlepaddle", "paddle", "paddlepaddle==3.3.1 setuptools")
PEERS = [
    TORCHVISION,
    Contestant("ONNX Runtime", "onnx_runtime", "onnxruntime", "onnxruntime==1.32.0 onnx"),
    # --no-deps leaves out its telemetry package.
    Contestant("OpenVINO", "open_vino", "openvino", "--no-deps openvino==2026.5.1 numpy packaging"),
    PADDLE,
    Contestant("OpenCV", "open_cv", "cv2", "opencv-python-headless==4.*"),
    Contestant("SciPy", "sci_py", "scipy", "scipy==1.17.*"),
    Contestant("lapx", "lap_x", "lap", "lapx==0.11.1"),
    Contestant("pycocotools", "py_coco_tools", "pycocotools", "pycocotools==2.0.11"),
    Contestant("faster-coco-eval", "faster_coco", "faster_coco_eval", "faster-coco-eval==1.8.1"),
    Contestant("hotcoco", "hot_coco", "hotcoco", "hotcoco==1.3.0"),
    Contestant("TensorFlow", "stock_tensorflow", "tensorflow"),
    Contestant("Gather, XLA", "compiled_gather", "tensorflow"),
]
