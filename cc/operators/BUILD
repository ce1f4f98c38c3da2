load("//build_defs:rules.bzl", "roi_library")

package(default_visibility = ["//cc:__subpackages__"])

roi_library(
    name = "operators",
    srcs = glob(["*.cc"]),
    hdrs = glob(["*.h"]),
    deps = ["//cc/core"],
)
