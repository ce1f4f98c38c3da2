"""Stands in for rules_cc, by forwarding to the rules that Bazel 7 has built in."""

# buildifier: disable=native-cc-binary
cc_binary = native.cc_binary

# buildifier: disable=native-cc-library
cc_library = native.cc_library

# buildifier: disable=native-cc-toolchain
cc_toolchain = native.cc_toolchain

# buildifier: disable=native-cc-toolchain-suite
cc_toolchain_suite = native.cc_toolchain_suite
