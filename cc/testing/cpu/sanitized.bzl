"""Builds a program, and all that it links, with sanitizers."""

# AddressSanitizer's checks that are calls compile twice as fast as inlined ones.
AS_CALLS = "--param=asan-instrumentation-with-call-threshold=0"

_SANITIZERS = "-fsanitize=address,undefined,float-cast-overflow"
_COPT, _LINKOPT = "//command_line_option:copt", "//command_line_option:linkopt"

def _add_flags(settings, attr):
    # //build_defs:sanitized looks for the last of these.
    copts = [_SANITIZERS, "-U_FORTIFY_SOURCE", "-fno-sanitize-recover=all"]
    return {
        _COPT: settings[_COPT] + copts + attr.copts,
        _LINKOPT: settings[_LINKOPT] + [_SANITIZERS],
    }

def _sanitized_program(ctx):
    link = ctx.actions.declare_file(ctx.label.name)
    ctx.actions.symlink(output = link, target_file = ctx.executable.program)
    return DefaultInfo(files = depset([link]))

sanitized_program = rule(
    implementation = _sanitized_program,
    attrs = {
        "copts": attr.string_list(doc = "More flags, which must set the level of optimisation."),
        "program": attr.label(
            executable = True,
            cfg = transition(
                implementation = _add_flags,
                inputs = [_COPT, _LINKOPT],
                outputs = [_COPT, _LINKOPT],
            ),
        ),
    },
)
