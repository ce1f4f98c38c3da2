load("@cuda//:config.bzl", "NVCC")
load("//build_defs:rules.bzl", "roi_library")

package(default_visibility = ["//:__subpackages__"])

roi_library(
    name = "adapters",
    hdrs = glob(["*.h"]),
    deps = [
        "//cc/operator",
        "@tensorflow//:framework",
    ],
)

filegroup(
    name = "sources",
    srcs = [
        "cpu_kernels.cc",
        "shape_function.cc",
    ] + (["gpu_kernels.cc"] if NVCC else []),
)
