"""Stands in for Skylib, which Bazel's built-in Java toolchains load."""

def bzl_library(name, srcs = [], **_kwargs):
    native.filegroup(name = name, srcs = srcs)
