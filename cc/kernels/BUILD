load("@cuda//:config.bzl", "NVCC")
load("//build_defs:rules.bzl", "roi_library")

roi_library(
    name = "kernel",
    hdrs = [
        "kernel.h",
        "tensors.h",
    ],
    deps = ["//cc/ops:adapters"],
)

roi_library(
    name = "gpu_device",
    hdrs = ["gpu_device.h"],
    visibility = ["//cc/testing:__pkg__"],
    deps = [
        ":kernel",
        "//cc/cuda:headers",
    ],
)

roi_library(
    name = "kernels",
    srcs = ["cpu_kernels.cc"] + (["gpu_kernels.cc"] if NVCC else []),
    visibility = ["//:__pkg__"],
    deps = ([
        "//cc/cuda",
        ":gpu_device",
    ] if NVCC else []) + [
        ":kernel",
        "//cc/cpu",
    ],
    alwayslink = True,
)
