load("//build_defs:rules.bzl", "roi_library")

package(default_visibility = ["//cc:__subpackages__"])

# For rules that compile sources their own way: nvcc and the sanitizer builds.
filegroup(
    name = "headers",
    srcs = glob(["*.h"]),
)

filegroup(
    name = "sources",
    srcs = glob(["*.cc"]),
)

roi_library(
    name = "core",
    srcs = [":sources"],
    hdrs = [":headers"],
)
