load("//build_defs:nvcc.bzl", "roi_cuda_library")

package(default_visibility = ["//:__subpackages__"])

exports_files(glob(["*/*.cu"]) + ["nvcc_flags.txt"])

roi_cuda_library(
    name = "cuda",
    srcs = glob(["*/*.cu"]),
    hdrs = glob(["*/*.h"]),
    deps = ["//cc/core"],
)
