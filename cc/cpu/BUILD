load("//build_defs:cpu.bzl", "roi_cpu_library")

package(default_visibility = ["//:__subpackages__"])

roi_cpu_library(
    name = "cpu",
    srcs = glob(["*/*.cc"]),
    hdrs = glob(["*/*.h"]),
    deps = ["//cc/core"],
)
