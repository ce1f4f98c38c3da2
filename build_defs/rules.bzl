"""The macros that every BUILD file uses, so that compiler flags are stated once."""

load("@rules_cc//cc:defs.bzl", "cc_binary", "cc_library")

COPTS = select({
    "//build_defs:sanitized": [],  # .bazelrc sets the level.
    "//conditions:default": ["-O3"],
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
