"""Builds CUDA sources for the emulator."""

load("//build_defs:rules.bzl", "roi_library")

def emulated_library(name, srcs, copts = []):
    """Compiles .cu files as C++.

    Args:
      name: The library's name.
      srcs: The .cu files.
      copts: More flags, such as a sanitizer's.
    """
    copies = ["{}/{}.cc".format(name, src.split(":")[-1]) for src in srcs]
    for src, copy in zip(srcs, copies):
        native.genrule(
            name = copy + "_copy",
            srcs = [src],
            outs = [copy],
            cmd = "(echo '#line 1 \"$<\"'; cat $<) > $@",
        )
    roi_library(
        name = name,
        srcs = copies,
        # Optimising further takes longer than it saves.
        copts = ["-Og"] + copts,
        deps = [":emulator", "//cc/cuda:headers", "//cc/operators"],
        alwayslink = True,
    )
