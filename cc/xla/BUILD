load("@cuda//:config.bzl", "NVCC")
load("//build_defs:rules.bzl", "roi_included_library", "roi_library")

package(default_visibility = ["//:__pkg__"])

roi_library(
    name = "protocol",
    hdrs = ["protocol.h"],
)

roi_included_library(
    name = "handlers",
    srcs = ["cpu_handler.cc"] + (["cuda_handler.cc"] if NVCC else []),
    hdrs = ["handler.h"],
    together = True,
    deps = [
        ":protocol",
        "//cc/cpu",
        "//cc/cuda:cuda_headers",
        "//cc/operator",
        "@tensorflow//:headers",
    ],
)

roi_library(
    name = "lowering",
    srcs = [
        "dynamic_dims.h",
        "lean_headers.h",
        "lowering.cc",
    ],
    deps = [
        ":protocol",
        "//cc/tensorflow:adapters",
        "@tensorflow//:compiler",
    ],
    alwayslink = True,
)
