package(default_visibility = ["//visibility:public"])

exports_files(["exports.lds"])

config_setting(
    name = "strict",
    define_values = {"tf_roi_strict": "1"},
)
