load("//build_defs:rules.bzl", "roi_included_library", "roi_library", "roi_shared_object")

SANITIZERS = {
    "address": [
        "-fsanitize=address,alignment,bounds",
        "-fno-sanitize-recover=all",
    ],
    "plain": [],
    "thread": ["-fsanitize=thread"],
}

# Optimising further takes longer than it saves.
COPTS = ["-Og"]

DEPS = [
    ":emulator",
    "//cc/cuda:cuda_headers",
    "//cc/families:cuda_headers",
    "//cc/families:operators",
]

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
        roi_included_library(
            name = "kernels_" + name,
            srcs = [
                "entry_points.cu",
                "//cc/cuda:cuda_sources",
                "//cc/families:cuda_sources",
            ],
            copts = COPTS + flags,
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

roi_shared_object(
    name = "libemulated_ops.so",
    srcs = ["emulated_kernels.cc"],
    deps = [
        ":kernels_plain",
        "//cc/tensorflow:adapters",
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
