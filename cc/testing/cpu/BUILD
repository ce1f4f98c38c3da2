load("//build_defs:rules.bzl", "roi_program")

DEPS = [
    "//cc/cpu",
    "//cc/operators",
]

roi_program(
    name = "server",
    srcs = [
        "server.cc",
        "spawning_pool.h",
    ],
    deps = DEPS,
)

# Needs clang: see `make fuzz`.
roi_program(
    name = "fuzz",
    srcs = [
        "fuzz.cc",
        "fuzz_calls.h",
        "spawning_pool.h",
    ],
    linkopts = ["-fsanitize=fuzzer"],
    tags = ["manual"],
    deps = DEPS,
)
