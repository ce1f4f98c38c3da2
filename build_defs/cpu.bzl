"""Builds CPU code, with its vector loops once for each instruction set."""

load(":rules.bzl", "roi_library")

_X86_FLAGS = {
    "Avx2": ["-mavx2", "-mfma", "-mf16c"],
    "Avx512": ["-mfma", "-mf16c", "-mavx512f", "-mavx512vl", "-mavx512bw", "-mavx512dq"],
}

def roi_cpu_library(name, srcs, hdrs, deps, fused_multiply_add = True):
    """A library in which each file named *_loops.cc is compiled for every instruction set.

    Args:
      name: The library's name.
      srcs: Its .cc files.
      hdrs: Its headers.
      deps: C++ libraries.
      fused_multiply_add: Whether those files may use it.
    """
    loops = [src for src in srcs if src.endswith("_loops.cc")]
    for isa in ["Baseline"] + _X86_FLAGS.keys():
        roi_library(
            name = "{}_{}".format(name, isa.lower()),
            srcs = loops + hdrs,
            # The geometry that these loops inline is written so that contraction cannot change it.
            copts = _X86_FLAGS.get(isa, []) + (["-ffp-contract=fast"] if fused_multiply_add else []),
            local_defines = ["TF_ROI_THIS_ISA=k" + isa],
            target_compatible_with = ["@platforms//cpu:x86_64"] if isa in _X86_FLAGS else [],
            visibility = ["//visibility:private"],
            deps = deps,
        )
    roi_library(
        name = name,
        srcs = [src for src in srcs if src not in loops],
        hdrs = hdrs,
        deps = deps + [name + "_baseline"] + select({
            "@platforms//cpu:x86_64": ["{}_{}".format(name, isa.lower()) for isa in _X86_FLAGS],
            "//conditions:default": [],
        }),
        alwayslink = True,  # Nothing names a kernel, which registers itself.
    )
