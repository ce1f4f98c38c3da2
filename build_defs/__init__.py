"""What setup.py and the Makefile need to run Bazel."""
