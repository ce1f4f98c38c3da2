"""The macros that every BUILD file uses, so that compiler flags are stated once."""

load("@rules_cc//cc:defs.bzl", "cc_binary", "cc_library")

COPTS = select({
    "//build_defs:sanitized": [],  # Each sanitized program sets its level.
    "//conditions:default": ["-O2", "-ftree-vectorize"],
}) + [
    "-Wall",
    "-Wextra",
    # A fused multiply-add in the geometry would change the adaptive sample count of some boxes.
    "-ffp-contract=off",
] + select({
    "//build_defs:strict": ["-Werror"],
    "//conditions:default": [],
})

def roi_library(name, copts = [], **kwargs):
    """A C++ library, built with the project's flags."""
    cc_library(name = name, copts = COPTS + copts, linkstatic = True, **kwargs)

def _includers(ctx):
    groups = [ctx.files.srcs] if ctx.attr.together else [[src] for src in ctx.files.srcs]
    written = []
    for group in groups:
        name = "all" if ctx.attr.together else group[0].short_path
        written.append(ctx.actions.declare_file("{}/{}.cc".format(ctx.label.name, name)))
        ctx.actions.write(written[-1], "".join(['#include "{}"\n'.format(src.short_path) for src in group]))
    return DefaultInfo(files = depset(written))

includers = rule(
    doc = "Writes C++ files that include the sources: one for all, or one for each.",
    implementation = _includers,
    attrs = {"srcs": attr.label_list(allow_files = True), "together": attr.bool()},
)

def roi_included_library(name, srcs, together = False, **kwargs):
    """Compiles files as C++, whatever their ending. If `together`, their headers are parsed once."""
    includers(name = name + "_includers", srcs = srcs, together = together)
    roi_library(name = name, srcs = [name + "_includers"], textual_hdrs = srcs, alwayslink = True, **kwargs)

def roi_program(name, linkopts = [], **kwargs):
    """A program for the tests."""
    cc_binary(name = name, copts = COPTS, linkopts = linkopts + ["-pthread"], **kwargs)

def roi_shared_object(name, deps, copts = [], linkopts = [], **kwargs):
    """A shared object that exports only its TfRoi* C functions."""
    cc_binary(
        name = name,
        additional_linker_inputs = ["//build_defs:exports.lds"],
        copts = COPTS + copts,
        linkopts = linkopts + ["-Wl,--version-script=$(location //build_defs:exports.lds)"],
        linkshared = True,
        deps = deps,
        **kwargs
    )
