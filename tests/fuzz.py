"""Builds the libFuzzer target with clang, and runs it: `python -m tests.fuzz [FLAG...]`."""

import os
import sys

from build_defs import bazel

if __name__ == "__main__":
    program = bazel.build("//cc/testing/cpu:fuzz", config="fuzz") / "cc/testing/cpu/fuzz"
    corpus = bazel.ROOT / "build" / "corpus"
    corpus.mkdir(exist_ok=True)
    flags = ["-max_total_time=600", "-timeout=20", "-max_len=1024", "-len_control=0"]
    flags += ["-print_funcs=0", f"-artifact_prefix={corpus.parent}/", *sys.argv[1:]]
    # The sanitizers cannot cope with the wide address randomisation of recent kernels.
    os.execvp("setarch", ["setarch", "--addr-no-randomize", program, *flags, corpus])
