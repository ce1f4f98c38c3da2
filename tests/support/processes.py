"""Runs code in new processes."""

import gc
import multiprocessing
import os
import subprocess
import sys
import tempfile
import textwrap
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
_TIMEOUT = 600

# Importing TensorFlow takes seconds. So a process is forked from one that has done only that: it
# has not imported tf_roi, run an op or started a thread pool.
_FORKS = multiprocessing.get_context("forkserver")
_FORKS.set_forkserver_preload(["tensorflow", "keras"])


def _main(code, arguments, environment, folder):
    for number in (1, 2):
        os.dup2(os.open(folder / str(number), os.O_WRONLY | os.O_CREAT), number)
    gc.freeze()  # Collecting what was imported would copy its pages.
    os.environ.update(environment)
    os.chdir(ROOT)
    sys.argv = ["-c", *arguments]
    exec(code, {"__name__": "__main__"})


def _fork(code, arguments, environment):
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        process = _FORKS.Process(target=_main, args=(code, arguments, environment, folder))
        process.start()
        process.join(_TIMEOUT)
        process.kill()
        process.join()
        return process.exitcode, (folder / "1").read_text(), (folder / "2").read_text()


def _start(code, arguments, environment):
    done = subprocess.run(
        [sys.executable, "-c", code, *arguments],
        env=os.environ | environment,
        cwd=ROOT,
        capture_output=True,
        text=True,
        timeout=_TIMEOUT,
    )
    return done.returncode, done.stdout, done.stderr


def run_python(code, *arguments, succeeds=True, fresh=False, **environment):
    """Returns what the new process printed; its errors if it was meant to fail.

    `fresh` starts a new interpreter, for variables that are read before or as TensorFlow loads.
    """
    run = _start if fresh else _fork
    status, output, errors = run(textwrap.dedent(code), list(map(str, arguments)), environment)
    assert (status == 0) == succeeds, output + errors
    return output if succeeds else errors
