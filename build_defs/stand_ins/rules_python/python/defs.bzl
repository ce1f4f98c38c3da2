"""Stands in for rules_python, which Bazel's built-in Java toolchains load."""

# buildifier: disable=native-py
py_binary = native.py_binary

# buildifier: disable=native-py
py_test = native.py_test
