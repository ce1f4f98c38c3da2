load("//build_defs:rules.bzl", "roi_library")

package(default_visibility = ["//cc:__subpackages__"])

roi_library(
    name = "operator",
    hdrs = glob(["*.h"]),
    deps = ["//cc/core"],
)

# Compiled as part of //cc/families:operators.
filegroup(
    name = "sources",
    srcs = glob(["*.cc"]),
)
