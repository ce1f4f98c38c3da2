"""Builds the libFuzzer target with clang, and runs it: `python -m tests.fuzz [FLAG...] [INPUT]`."""

import os
import sys

from build_defs import bazel
from tests.support import cpu_server

if __name__ == "__main__":
    folder = bazel.ROOT / "build"
    program, server = cpu_server.build("fuzz", config="fuzz"), cpu_server.build()
    with open(folder / "fuzz_seeds", "wb") as seeds, cpu_server.start(server, log=seeds) as device:
        cpu_server.check_records(device)
    os.environ["TF_ROI_FUZZ_SEEDS"] = seeds.name
    (folder / "corpus").mkdir(exist_ok=True)
    flags = ["-max_total_time=600", "-timeout=20", "-max_len=128", "-len_control=0"]
    flags += ["-print_funcs=0", f"-artifact_prefix={folder}/", *sys.argv[1:]]
    corpus = [] if os.path.isfile(flags[-1]) else [folder / "corpus"]
    # The sanitizers cannot cope with the wide address randomisation of recent kernels.
    os.execvp("setarch", ["setarch", "--addr-no-randomize", program, *flags, *corpus])
