"""Exposes the headers and libraries of the installed TensorFlow as @tensorflow."""

_BUILD = """
package(default_visibility = ["//visibility:public"])

cc_library(
    name = "headers",
    # Only what our sources can reach, since Bazel takes seconds over the other 15,000 files.
    hdrs = glob(["include/%s/**" % folder for folder in [
        "Eigen", "absl", "external/farmhash_archive", "external/highwayhash", "google", "ml_dtypes",
        "tensorflow/compiler/tf2xla", "tensorflow/core", "tsl", "unsupported", "xla",
    ]]),
    defines = ["_GLIBCXX_USE_CXX11_ABI=1", "EIGEN_MAX_ALIGN_BYTES=64"],
    includes = ["include"],
)

cc_library(
    name = "cuda_headers",
    hdrs = glob(["include/third_party/gpus/cuda/include/**"]),
    includes = ["include/third_party/gpus/cuda/include"],
)

# The libraries are flags and not inputs, since Bazel would read a gigabyte to hash them.
cc_library(
    name = "framework",
    linkopts = ["external/tensorflow/libtensorflow_framework.so.2"],
    deps = [":headers"],
)

cc_library(
    name = "compiler",
    linkopts = ["external/tensorflow/libtensorflow_cc.so.2"],
    includes = ["include/external/farmhash_archive/src", "include/external/highwayhash"],
    deps = [":framework"],
)
"""

# Importing TensorFlow to ask for its flags would take seconds. A test compares them with those above.
_QUERY = "import importlib.util; print(*importlib.util.find_spec('tensorflow').submodule_search_locations)"

def _tensorflow_repository(ctx):
    # bazel.py sets this, so that an upgrade in place is noticed.
    ctx.getenv("TF_ROI_TENSORFLOW_VERSION")
    python = ctx.getenv("TF_ROI_PYTHON") or ctx.which("python3")

    # bazel.py names the TensorFlow that it chose through PYTHONPATH.
    result = ctx.execute([python, "-c", _QUERY], environment = {"PYTHONPATH": ctx.getenv("PYTHONPATH", "")})
    if result.return_code != 0:
        fail("{} cannot find TensorFlow. Activate an environment that has it, or set TF_ROI_PYTHON.\n{}".format(python, result.stderr))
    folder = result.stdout.splitlines()[-1]
    for name in ["include", "libtensorflow_cc.so.2", "libtensorflow_framework.so.2"]:
        ctx.symlink(folder + "/" + name, name)
    ctx.file("BUILD", _BUILD)

tensorflow_repository = repository_rule(implementation = _tensorflow_repository)
