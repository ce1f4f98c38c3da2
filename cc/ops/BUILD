load("//build_defs:rules.bzl", "roi_library")

roi_library(
    name = "adapters",
    hdrs = glob(["*.h"]),
    visibility = [
        "//cc/kernels:__pkg__",
        "//cc/xla:__pkg__",
    ],
    deps = [
        "//cc/operators",
        "@tensorflow//:framework",
    ],
)

roi_library(
    name = "ops",
    srcs = glob(["*.cc"]),
    visibility = ["//:__pkg__"],
    deps = [":adapters"],
    alwayslink = True,
)
