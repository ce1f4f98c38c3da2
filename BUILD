load("@cuda//:config.bzl", "CUDA_ARCHITECTURES")
load("//build_defs:rules.bzl", "roi_shared_object")

roi_shared_object(
    name = "libtf_roi.so",
    deps = [
        "//cc/kernels",
        "//cc/ops",
    ],
)

genrule(
    name = "cuda_architectures",
    outs = ["cuda_architectures.txt"],
    cmd = "echo {} > $@".format(" ".join(CUDA_ARCHITECTURES)),
)
