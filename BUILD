load("@cuda//:config.bzl", "CUDA_ARCHITECTURES", "CUDA_VERSION")
load("//build_defs:rules.bzl", "roi_included_library", "roi_library", "roi_shared_object")

# One translation unit, since parsing TensorFlow's headers takes far longer than this code.
roi_included_library(
    name = "ops_and_op_kernels",
    srcs = [
        "//cc/families:register_ops",
        "//cc/tensorflow:sources",
    ],
    together = True,
    deps = [
        "//cc/cpu",
        "//cc/cuda:cuda_headers",
        "//cc/tensorflow:adapters",
    ],
)

roi_library(
    name = "without_cuda_kernels",
    visibility = ["//cc/testing:__pkg__"],
    deps = [
        ":ops_and_op_kernels",
        "//cc/families:cpu",
        "//cc/families:operators",
        "//cc/xla:handlers",
    ],
)

roi_shared_object(
    name = "libtf_roi.so",
    linkopts = ["-Wl,-soname,libtf_roi.so"],
    deps = [
        ":without_cuda_kernels",
        "//cc/families:cuda",
    ],
)

# Apart, because it needs all of TensorFlow, where the ops need only its framework.
roi_shared_object(
    name = "libtf_roi_xla.so",
    srcs = [":libtf_roi.so"],
    linkopts = ["-Wl,-rpath,$$ORIGIN"],
    deps = [
        "//cc/families:operators",
        "//cc/xla:lowering",
    ],
)

genrule(
    name = "cuda_info",
    outs = ["cuda_info.json"],
    cmd = "echo '{}' > $@".format(json.encode({
        "cuda_architectures": ["sm_" + number for number in CUDA_ARCHITECTURES],
        "cuda_version": CUDA_VERSION or None,
    })),
)
