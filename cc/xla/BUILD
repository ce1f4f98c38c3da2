load("@cuda//:config.bzl", "NVCC")
load("//build_defs:rules.bzl", "roi_library")

package(default_visibility = ["//:__pkg__"])

roi_library(
    name = "protocol",
    hdrs = ["protocol.h"],
)

roi_library(
    name = "handlers",
    srcs = [
        "cpu_handler.cc",
        "handler.h",
    ] + (["cuda_handler.cc"] if NVCC else []),
    deps = (["//cc/cuda"] if NVCC else []) + [
        ":protocol",
        "//cc/cpu",
        "//cc/operators",
        "@tensorflow//:headers",
    ],
    alwayslink = True,
)

roi_library(
    name = "lowering",
    srcs = ["lowering.cc"],
    deps = [
        ":protocol",
        "//cc/ops:adapters",
        "@tensorflow//:compiler",
    ],
    alwayslink = True,
)
