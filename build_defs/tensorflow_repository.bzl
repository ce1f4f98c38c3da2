"""Exposes the headers and libraries of the installed TensorFlow as @tensorflow."""

_BUILD = """
package(default_visibility = ["//visibility:public"])

cc_library(
    name = "headers",
    hdrs = glob(["include/**"]),
    defines = {defines},
    includes = ["include"],
)

cc_library(
    name = "framework",
    srcs = ["libtensorflow_framework.so.2"],
    deps = [":headers"],
)

cc_library(
    name = "compiler",
    srcs = ["libtensorflow_cc.so.2"],
    includes = ["include/external/farmhash_archive/src", "include/external/highwayhash"],
    deps = [":framework"],
)
"""

_QUERY = """
import tensorflow as tf
print(tf.sysconfig.get_lib())
print(" ".join(flag[2:] for flag in tf.sysconfig.get_compile_flags() if flag.startswith("-D")))
"""

def _tensorflow_repository(ctx):
    # setup.py sets this, so that an upgrade in place is noticed.
    ctx.getenv("TF_ROI_TENSORFLOW_VERSION")
    python = ctx.getenv("TF_ROI_PYTHON") or ctx.which("python3")

    # pip's isolated build environment is reached through PYTHONPATH.
    result = ctx.execute([python, "-c", _QUERY], environment = {"PYTHONPATH": ctx.getenv("PYTHONPATH", "")})
    if result.return_code != 0:
        fail("{} cannot import TensorFlow. Activate an environment that has it, or set TF_ROI_PYTHON.\n{}".format(python, result.stderr))
    folder, defines = result.stdout.splitlines()[-2:]
    for name in ["include", "libtensorflow_cc.so.2", "libtensorflow_framework.so.2"]:
        ctx.symlink(folder + "/" + name, name)
    ctx.file("BUILD", _BUILD.format(defines = defines.split(" ")))

tensorflow_repository = repository_rule(implementation = _tensorflow_repository)
