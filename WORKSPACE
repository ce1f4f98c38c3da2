workspace(name = "tf_roi")

load("//build_defs:cuda_repository.bzl", "cuda_repository")
load("//build_defs:tensorflow_repository.bzl", "tensorflow_repository")

tensorflow_repository(name = "tensorflow")

cuda_repository(name = "cuda")

# Bazel's built-in WORKSPACE suffix downloads these three unless they are already defined.
[
    local_repository(
        name = name,
        path = "build_defs/stand_ins/" + name,
    )
    for name in [
        "bazel_skylib",
        "rules_cc",
        "rules_python",
    ]
]
