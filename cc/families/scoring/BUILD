load("//build_defs:family.bzl", "roi_family")

package(default_visibility = ["//cc/families:__pkg__"])

roi_family(fused_multiply_add = False)
