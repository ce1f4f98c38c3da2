"""The targets of one folder in cc/families."""

load(":cpu.bzl", "roi_cpu_library")
load(":nvcc.bzl", "roi_cuda_library")
load(":rules.bzl", "roi_library")

# buildifier: disable=unnamed-macro
def roi_family(fused_multiply_add = True):
    """Finds a family's files by their names. cc/families/BUILD gathers each target from all.

    Args:
      fused_multiply_add: Whether the vector loops may use it. Without it, they round as a GPU does.
    """
    roi_library(name = "formulas", hdrs = native.glob(["*.h"]), deps = ["//cc/operator"])
    native.filegroup(name = "operator", srcs = ["operator.cc"])
    native.filegroup(name = "register_ops", srcs = ["register_ops.cc"])
    roi_cpu_library(
        name = "cpu",
        srcs = native.glob(["cpu/*.cc"]),
        hdrs = native.glob(["cpu/*.h"]),
        deps = [":formulas", "//cc/cpu"],
        fused_multiply_add = fused_multiply_add,
    )
    roi_cuda_library(
        name = "cuda",
        srcs = native.glob(["cuda/*.cu"]),
        hdrs = native.glob(["cuda/*.h"]),
        deps = [":formulas", "//cc/cuda:cuda_headers"],
    )
