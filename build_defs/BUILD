package(default_visibility = ["//visibility:public"])

exports_files(["exports.lds"])

config_setting(
    name = "strict",
    define_values = {"tf_roi_strict": "1"},
)

config_setting(
    name = "sanitized",
    values = {"copt": "-fno-sanitize-recover=all"},
)

platform(
    name = "aarch64",
    constraint_values = [
        "@platforms//cpu:aarch64",
        "@platforms//os:linux",
    ],
)
