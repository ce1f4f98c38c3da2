load("//build_defs:nvcc.bzl", "roi_cuda_library")
load("//build_defs:rules.bzl", "roi_library")

package(default_visibility = ["//cc:__subpackages__"])

exports_files(glob(["*.cu"]))

roi_library(
    name = "headers",
    hdrs = glob(["*.h"]),
    deps = ["//cc/core"],
)

roi_cuda_library(
    name = "cuda",
    srcs = glob(["*.cu"]),
    flags = "nvcc_flags.txt",
    deps = [":headers"],
)
