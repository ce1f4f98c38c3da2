load("//build_defs:rules.bzl", "roi_program")
load(":sanitized.bzl", "AS_CALLS", "sanitized_program")

DEPS = [
    "//cc/families:cpu",
    "//cc/families:operators",
]

roi_program(
    name = "server",
    srcs = [
        "request.h",
        "server.cc",
        "spawning_pool.h",
    ],
    deps = DEPS,
)

# Optimising, and these few checks, take g++ far too long. The fuzzer has both.
sanitized_program(
    name = "sanitized_server",
    copts = [
        "-O0",
        AS_CALLS,
        "-fno-sanitize-address-use-after-scope",
        "-fno-sanitize=null,object-size,pointer-overflow,vptr",
    ],
    program = ":server",
    visibility = ["//cc/testing:__pkg__"],
)

# Needs clang: see `make fuzz`.
sanitized_program(
    name = "fuzz",
    copts = [
        "-O1",
        "-fsanitize=fuzzer-no-link",
    ],
    program = ":fuzz_target",
    tags = ["manual"],
)

roi_program(
    name = "fuzz_target",
    srcs = [
        "fuzz.cc",
        "request.h",
        "spawning_pool.h",
        "spoiler.h",
    ],
    linkopts = [
        "-fsanitize=fuzzer",
        "-fsanitize-link-c++-runtime",
    ],
    tags = ["manual"],
    deps = DEPS,
)
