load("//build_defs:rules.bzl", "roi_library")

roi_library(
    name = "arguments",
    hdrs = glob(["*.h"]),
    visibility = ["//cc/kernels:__pkg__"],
    deps = [
        "//cc/core",
        "@tensorflow//:framework",
    ],
)

roi_library(
    name = "ops",
    srcs = glob(["*.cc"]),
    visibility = ["//:__pkg__"],
    deps = [":arguments"],
    alwayslink = True,
)
