"""Finds nvcc and exposes its runtime as @cuda. Without one, @cuda//:config.bzl says so."""

_BUILD = """
# Linked whole. Otherwise the linker takes TensorFlow's stubs for it, if it meets those first.
cc_import(
    name = "archive",
    static_library = "libcudart_static.a",
    alwayslink = True,
)

cc_library(
    name = "runtime",
    deps = [":archive"],
    hdrs = glob(["include/**/*.h", "include/**/*.hpp"]),
    includes = ["include"],
    linkopts = ["-ldl", "-lpthread", "-lrt"],
    visibility = ["//visibility:public"],
)
"""

# Machine code runs on later minor versions too, so sm_70 also serves 75, and sm_80 serves 86 and 89.
# nvcc 13 starts at 75.
_ARCHITECTURES = ["70", "75", "80", "90", "100", "120"]

def _find_nvcc(ctx):
    wanted = ctx.getenv("TF_ROI_CUDA")
    if wanted == "0":
        return None
    nvcc = ctx.getenv("TF_ROI_NVCC") or ctx.which("nvcc")
    if not nvcc and wanted == "1":
        fail("TF_ROI_CUDA=1 needs nvcc on PATH or in TF_ROI_NVCC. Building through pip fetches one.")
    return nvcc

def _run(ctx, command):
    result = ctx.execute(command)
    if result.return_code != 0:
        fail("{} failed. TF_ROI_CUDA=0 builds without CUDA.\n{}".format(command, result.stderr))
    return result.stdout + result.stderr

def _toolkit_file(ctx, command, name):
    """Looks where nvcc itself would, since it may be a wrapper far from its toolkit."""
    words = _run(ctx, command + ["--dryrun", "probe.cu"]).replace('"', " ").replace("\n", " ").split(" ")
    folders = [word[2:] for word in words if word.startswith("-I") or word.startswith("-L")]

    # Debian's toolkit lies in the compiler's default folders.
    for folder in folders + ["/usr/include", "/usr/lib/x86_64-linux-gnu"]:
        if ctx.path(folder + "/" + name).exists:
            return ctx.path(folder + "/" + name)
    fail("{} has no {}. TF_ROI_CUDA=0 builds without CUDA.".format(command[0], name))

def _architectures(ctx, nvcc):
    supported = _run(ctx, [nvcc, "--list-gpu-code"]).splitlines()
    chosen = ctx.getenv("TF_ROI_CUDA_ARCHITECTURES")
    if not chosen:
        known = [number for number in _ARCHITECTURES if "sm_" + number in supported]
        return [number for number in known if number != "75" or "70" not in known]
    numbers = sorted([int(word.strip()) for word in chosen.split(",")])
    for number in numbers:
        if number < 70:
            fail("The CUDA kernels need sm_70 or later, and not sm_{}. TF_ROI_CUDA=0 builds without them.".format(number))
        if "sm_{}".format(number) not in supported:
            fail("{} cannot build for sm_{}. Name another nvcc in TF_ROI_NVCC.".format(nvcc, number))
    return [str(number) for number in numbers]

def _cuda_repository(ctx):
    nvcc = _find_nvcc(ctx)
    command, architectures, version = [], [], ""
    if nvcc:
        host = ctx.getenv("TF_ROI_NVCC_HOST_COMPILER")
        command = [str(nvcc)] + (["-ccbin", host] if host else [])
        architectures = _architectures(ctx, nvcc)
        version = _run(ctx, [nvcc, "--version"]).split("release ")[1].split(",")[0]
        ctx.symlink(_toolkit_file(ctx, command, "cuda_runtime.h").dirname, "include")
        ctx.symlink(_toolkit_file(ctx, command, "libcudart_static.a"), "libcudart_static.a")
    ctx.file("BUILD", _BUILD if nvcc else "")
    ctx.file("config.bzl", "NVCC = {}\nCUDA_ARCHITECTURES = {}\nCUDA_VERSION = {}\n".format(command, architectures, repr(version)))

cuda_repository = repository_rule(implementation = _cuda_repository)
