load("//build_defs:rules.bzl", "roi_program")

# Every one of NVIDIA's libraries in one. tests/backends/test_gpu_device.py links their names to it.
roi_program(
    name = "libdriver_double.so",
    srcs = glob([
        "*.cc",
        "*.h",
    ]),
    # TensorFlow exports stubs under the same names, which must not take its inner calls.
    linkopts = ["-Wl,-Bsymbolic"],
    linkshared = True,
    visibility = ["//cc/testing:__pkg__"],
    deps = ["@tensorflow//:cuda_headers"],
)
