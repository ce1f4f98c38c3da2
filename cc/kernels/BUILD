load("//build_defs:rules.bzl", "roi_library")

roi_library(
    name = "kernels",
    hdrs = glob(["*.h"]),
    deps = ["//cc/ops:arguments"],
)

roi_library(
    name = "cpu_kernels",
    srcs = ["cpu_kernels.cc"],
    visibility = ["//:__pkg__"],
    deps = [
        ":kernels",
        "//cc/cpu",
    ],
    alwayslink = True,
)
