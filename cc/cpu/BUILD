load("//build_defs:rules.bzl", "roi_library")

package(default_visibility = ["//cc:__subpackages__"])

X86_FLAGS = {
    "Avx2": [
        "-mavx2",
        "-mfma",
        "-mf16c",
    ],
    "Avx512": [
        "-mfma",
        "-mf16c",
        "-mavx512f",
        "-mavx512vl",
        "-mavx512bw",
        "-mavx512dq",
    ],
}

[
    roi_library(
        name = "loops_" + isa.lower(),
        srcs = glob([
            "*_loops.cc",
            "*.h",
        ]),
        # The geometry that these loops inline is written so that contraction cannot change it.
        copts = X86_FLAGS.get(isa, []) + ["-ffp-contract=fast"],
        local_defines = ["TF_ROI_THIS_ISA=k" + isa],
        target_compatible_with = ["@platforms//cpu:x86_64"] if isa in X86_FLAGS else [],
        visibility = ["//visibility:private"],
        deps = ["//cc/core"],
    )
    for isa in ["Baseline"] + X86_FLAGS.keys()
]

roi_library(
    name = "cpu",
    srcs = glob(
        ["*.cc"],
        exclude = ["*_loops.cc"],
    ),
    hdrs = glob(["*.h"]),
    deps = [
        ":loops_baseline",
        "//cc/core",
    ] + select({
        "@platforms//cpu:x86_64": [":loops_" + isa.lower() for isa in X86_FLAGS],
        "//conditions:default": [],
    }),
)
