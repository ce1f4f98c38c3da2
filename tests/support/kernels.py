"""Which of the emulator's kernels a run has launched."""

import re
import subprocess

_KERNEL = re.compile(
    r"^(\w+) [tTwW] (?:void )?(tf_roi::cuda::(?:\(anonymous namespace\)::)?\w+Kernel[<(].*)$", re.M
)


def in_library(library):
    """The name of every instantiation, by its offset."""
    listing = subprocess.run(["nm", "--demangle", library], capture_output=True, text=True).stdout
    # A lambda inside a kernel has the kernel's name in front of its own.
    return {int(at, 16): name for at, name in _KERNEL.findall(listing) if ")::{lambda" not in name}


def never_launched(library, log):
    """`log` is the file that TF_ROI_LAUNCH_LOG named."""
    kernels, launched = in_library(library), {int(line, 16) for line in log.read_text().split()}
    assert launched <= set(kernels), "a kernel's name must end in Kernel"
    return sorted(name for at, name in kernels.items() if at not in launched)
