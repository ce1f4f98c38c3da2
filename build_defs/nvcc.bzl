"""Compiles CUDA sources with the nvcc that @cuda found."""

load("@cuda//:config.bzl", "CUDA_ARCHITECTURES", "NVCC")
load(":rules.bzl", "roi_library")

def _architecture_flags():
    # The kernels use nothing newer than sm_80, so one slow pass of the front end serves all later
    # GPUs. Its PTX goes in too, for those that this nvcc does not know.
    by_front_end = {}
    for number in CUDA_ARCHITECTURES:
        by_front_end.setdefault(min(int(number), 80), []).append("sm_" + number)
    newest = max(by_front_end.keys())
    by_front_end[newest].append("compute_{}".format(newest))
    return ["-gencode=arch=compute_{},code=[{}]".format(arch, ",".join(codes)) for arch, codes in by_front_end.items()]

def _nvcc_object(ctx):
    source, flags = ctx.file.src, ctx.file.flags
    headers = [dep[CcInfo].compilation_context.headers for dep in ctx.attr.deps]  # buildifier: disable=native-cc-info
    ctx.actions.run_shell(
        command = 'report=$1; shift; "$@" 2> "$report" || { cat "$report" >&2; exit 1; }',
        arguments = [ctx.outputs.report.path] + NVCC + ["--options-file", flags.path] + ctx.attr.copts +
                    _architecture_flags() +
                    ["-I.", "--resource-usage", "-c", source.path, "-o", ctx.outputs.object.path],
        inputs = depset([source, flags], transitive = headers),
        outputs = [ctx.outputs.object, ctx.outputs.report],
        mnemonic = "Nvcc",
        progress_message = "Compiling " + source.short_path,
        use_default_shell_env = True,
    )

nvcc_object = rule(
    implementation = _nvcc_object,
    attrs = {
        "copts": attr.string_list(),
        "deps": attr.label_list(),
        "flags": attr.label(allow_single_file = True),
        "object": attr.output(),
        "report": attr.output(doc = "What ptxas says of each kernel's registers and spills."),
        "src": attr.label(allow_single_file = [".cu"]),
    },
)

def roi_cuda_library(name, srcs, hdrs, deps):
    """A library of kernels, with the static CUDA runtime.

    NAME_sources and NAME_headers are for the emulator, and are all that there is without nvcc.

    Args:
      name: The library's name.
      srcs: Its .cu files.
      hdrs: Its headers.
      deps: C++ libraries.
    """
    native.filegroup(name = name + "_sources", srcs = srcs)
    roi_library(name = name + "_headers", hdrs = hdrs, deps = deps)
    if not NVCC:
        return
    for src in srcs:
        nvcc_object(
            name = src + "_object",
            src = src,
            copts = select({
                "//build_defs:strict": ["--Werror=all-warnings", "-Xcompiler=-Wall,-Wextra,-Werror"],
                "//conditions:default": [],
            }),
            flags = "//cc/cuda:nvcc_flags.txt",
            object = src + ".pic.o",
            report = src + ".ptxas.txt",
            deps = [name + "_headers"],
        )
    roi_library(name = name, srcs = [src + ".pic.o" for src in srcs], deps = ["@cuda//:runtime"] + deps, alwayslink = True)
