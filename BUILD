load("@cuda//:config.bzl", "CUDA_ARCHITECTURES")
load("//build_defs:rules.bzl", "roi_shared_object")

roi_shared_object(
    name = "libtf_roi.so",
    linkopts = ["-Wl,-soname,libtf_roi.so"],
    deps = [
        "//cc/kernels",
        "//cc/ops",
        "//cc/xla:handlers",
    ],
)

# Apart, because it needs all of TensorFlow, where the ops need only its framework.
roi_shared_object(
    name = "libtf_roi_xla.so",
    srcs = [":libtf_roi.so"],
    linkopts = ["-Wl,-rpath,$$ORIGIN"],
    deps = ["//cc/xla:lowering"],
)

genrule(
    name = "cuda_architectures",
    outs = ["cuda_architectures.txt"],
    cmd = "echo {} > $@".format(" ".join(CUDA_ARCHITECTURES)),
)
