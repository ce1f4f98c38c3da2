load("@cuda//:config.bzl", "NVCC")
load("//build_defs:rules.bzl", "roi_included_library", "roi_library")

package(default_visibility = ["//:__subpackages__"])

# Every folder here is a family, so a new one is listed nowhere.
OF_ALL = {
    part: ["//cc/families/{}:{}".format(family, part) for family in subpackages(include = ["*"])]
    for part in "formulas operator register_ops cpu cuda cuda_headers cuda_sources".split(" ")
}

# One translation unit, since the standard library's headers take longer than this code.
roi_included_library(
    name = "operators",
    srcs = ["//cc/operator:sources"] + OF_ALL["operator"],
    together = True,
    deps = OF_ALL["formulas"],
)

roi_library(
    name = "cpu",
    deps = OF_ALL["cpu"],
)

roi_library(
    name = "cuda",
    deps = OF_ALL["cuda"] + ["//cc/cuda"] if NVCC else [],
)

roi_library(
    name = "cuda_headers",
    deps = OF_ALL["cuda_headers"],
)

filegroup(
    name = "cuda_sources",
    srcs = OF_ALL["cuda_sources"],
)

filegroup(
    name = "register_ops",
    srcs = OF_ALL["register_ops"],
)
