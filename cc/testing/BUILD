load("//build_defs:rules.bzl", "roi_included_library", "roi_library", "roi_shared_object")
load("//cc/testing/cpu:sanitized.bzl", "AS_CALLS")

SANITIZERS = {
    "address": [
        "-fsanitize=address,alignment,bounds",
        "-fno-sanitize-recover=all",
        AS_CALLS,
    ],
    "plain": [],
    "thread": ["-fsanitize=thread"],
}

# The plain build also counts. These make its kernels call the meter, and need no sanitizer's library.
METERED = [
    "-O1",
    "-fsanitize-coverage=trace-pc",
    "-fsanitize=kernel-address",
    AS_CALLS,
]

# Optimising further takes longer than it saves.
COPTS = ["-Og"]

DEPS = [
    ":emulator",
    "//cc/cuda:cuda_headers",
    "//cc/families:cuda_headers",
    "//cc/families:operators",
]

# All that `make test` runs, besides the library itself.
filegroup(
    name = "programs",
    srcs = ["libemulated_{}.so".format(name) for name in SANITIZERS] + [
        "libemulated_unchecked.so",
        "libtf_roi.so",
        "//cc/testing/cpu:sanitized_server",
        "//cc/testing/driver:libdriver_double.so",
    ],
)

roi_library(
    name = "emulator",
    srcs = [
        "emulator.cc",
        "meter.cc",
        "stand_ins/cuda_fp16.cc",
    ],
    hdrs = glob([
        "*.h",
        "stand_ins/*.h",
    ]),
    # Fibres do not keep a shadow stack.
    copts = ["-fcf-protection=none"],
    includes = ["stand_ins"],
    linkopts = ["-ldl"],
)

[
    (
        roi_included_library(
            name = "kernels_" + name,
            srcs = [
                "entry_points.cu",
                "//cc/cuda:cuda_sources",
                "//cc/families:cuda_sources",
            ],
            copts = COPTS + (flags or METERED),
            deps = DEPS,
        ),
        roi_shared_object(
            name = "libemulated_{}.so".format(name),
            linkopts = flags,
            deps = [":kernels_" + name],
        ),
    )
    for name, flags in SANITIZERS.items()
]

# The shipped library's own objects, with the emulator's kernels in place of nvcc's.
roi_shared_object(
    name = "libtf_roi.so",
    linkopts = ["-Wl,-soname,libtf_roi.so"],
    deps = [
        ":kernels_plain",
        "//:without_cuda_kernels",
    ],
)

# A read past the end that changes no result, to show that the sanitizer would find one.
genrule(
    name = "remove_bounds_check",
    srcs = ["//cc/cuda:runtime/transpose.cu"],
    outs = ["unchecked_transpose.cc"],
    cmd = "sed 's/top + y < rows && //' $< > $@",
)

# The linker meets the faulty copy first, and keeps it.
roi_shared_object(
    name = "libemulated_unchecked.so",
    srcs = ["unchecked_transpose.cc"],
    copts = COPTS + SANITIZERS["address"],
    linkopts = SANITIZERS["address"] + ["-Wl,--allow-multiple-definition"],
    deps = [":kernels_address"],
)
