load("//build_defs:rules.bzl", "roi_library", "roi_shared_object")
load(":emulated.bzl", "emulated_library")

# transpose.cu is kept apart, so that a faulty copy can take its place.
SOURCES = [
    "entry_points.cu",
    "//cc/cuda:box_coder.cu",
    "//cc/cuda:max_pool.cu",
    "//cc/cuda:max_unpool.cu",
    "//cc/cuda:regions.cu",
    "//cc/cuda:roi_align.cu",
    "//cc/cuda:roi_pool.cu",
]

SANITIZERS = {
    "address": [
        "-fsanitize=address,alignment,bounds",
        "-fno-sanitize-recover=all",
    ],
    "plain": [],
    "thread": ["-fsanitize=thread"],
}

roi_library(
    name = "emulator",
    srcs = ["emulator.cc"],
    hdrs = glob([
        "*.h",
        "stand_ins/*.h",
    ]),
    # Fibres do not keep a shadow stack.
    copts = ["-fcf-protection=none"],
    includes = ["stand_ins"],
)

[
    (
        emulated_library(
            name = "kernels_" + name,
            srcs = SOURCES,
            copts = flags,
        ),
        emulated_library(
            name = "transpose_" + name,
            srcs = ["//cc/cuda:transpose.cu"],
            copts = flags,
        ),
        roi_shared_object(
            name = "libemulated_{}.so".format(name),
            linkopts = flags,
            deps = [
                ":kernels_" + name,
                ":transpose_" + name,
            ],
        ),
    )
    for name, flags in SANITIZERS.items()
]

roi_shared_object(
    name = "libemulated_ops.so",
    srcs = ["emulated_kernels.cc"],
    deps = [
        ":kernels_plain",
        ":transpose_plain",
        "//cc/kernels:gpu_device",
    ],
)

# A read past the end that changes no result, to show that the sanitizer would find one.
genrule(
    name = "remove_bounds_check",
    srcs = ["//cc/cuda:transpose.cu"],
    outs = ["unchecked_transpose.cu"],
    cmd = "sed 's/top + y < rows && //' $< > $@",
)

emulated_library(
    name = "unchecked_transpose",
    srcs = ["unchecked_transpose.cu"],
    copts = SANITIZERS["address"],
)

roi_shared_object(
    name = "libemulated_unchecked.so",
    linkopts = SANITIZERS["address"],
    deps = [
        ":kernels_address",
        ":unchecked_transpose",
    ],
)
