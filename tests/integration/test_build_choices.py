"""Which TensorFlow, nvcc and GPUs a build picks, on machines that the tests make up."""

import os
import subprocess
import venv
from pathlib import Path

import pytest

from build_defs import compilers, conda_tools
from tests.support import processes

pytestmark = pytest.mark.only_for()


@pytest.fixture(autouse=True)
def _plain_environment(monkeypatch):
    for name in [name for name in os.environ if name.startswith("TF_ROI_")]:
        monkeypatch.delenv(name)


def install(folder, name, version):
    record = folder / f"{name.replace('-', '_')}-{version}.dist-info"
    record.mkdir(parents=True)
    (record / "METADATA").write_text(f"Name: {name}\nVersion: {version}\n")


def choose_tensorflow(tmp_path, users=None, builds=None, **environment):
    """In a process whose own packages are hidden, as in pip's build environment."""
    venv.create(tmp_path / "venv")
    [own] = tmp_path.glob("venv/lib/*/site-packages")
    for folder, distribution in [(own, users), (tmp_path / "overlay", builds)]:
        if distribution:
            install(folder, *distribution)
    hiding = (
        f"import sys; sys.path.remove({str(own)!r}); sys.path += [{str(tmp_path)!r}+'/overlay']"
    )
    (tmp_path / "sitecustomize.py").write_text(hiding)
    code = (
        "from build_defs.find_tensorflow import wanted; one = wanted();"
        "print(one.requirement, one.site_packages.rpartition('/')[2])"
    )
    done = subprocess.run(
        [tmp_path / "venv" / "bin" / "python", "-c", code],
        cwd=processes.ROOT,
        env=os.environ | {"PYTHONPATH": str(tmp_path)} | environment,
        capture_output=True,
        text=True,
    )
    return done.stdout.strip(), done.stderr


@pytest.mark.parametrize(
    ("users", "builds", "asked", "expected"),
    [
        (("tensorflow", "2.21.0"), None, "", "tensorflow==2.21.* site-packages"),
        (("tensorflow-cpu", "2.20.0"), None, "", "tensorflow-cpu==2.20.* site-packages"),
        (("tf-nightly", "2.23.0.dev1"), None, "", "tf-nightly==2.23.* site-packages"),
        (None, ("tensorflow", "2.22.1"), "", "tensorflow==2.22.* overlay"),
        (None, None, "tensorflow-cpu==2.21", "tensorflow-cpu==2.21.*"),
        (("tensorflow", "2.22.1"), None, "2.20", "tensorflow==2.20.*"),
        (("tensorflow", "2.22.1"), ("tensorflow", "2.20.0"), "2.20", "tensorflow==2.20.* overlay"),
    ],
)
def test_tensorflow(tmp_path, users, builds, asked, expected):
    assert choose_tensorflow(tmp_path, users, builds, TF_ROI_TENSORFLOW=asked) == (expected, "")


def test_an_assumed_tensorflow_is_named(tmp_path):
    chosen, message = choose_tensorflow(tmp_path)
    assert chosen == "tensorflow==2.22.*"
    assert "assumes tensorflow==2.22.*. For another, set TF_ROI_TENSORFLOW" in message


@pytest.mark.parametrize(
    ("users", "asked", "message"),
    [(("tensorflow", "2.19.1"), "", "not 2.19.1"), (None, "torch==2.21", "must be like 2.21")],
)
def test_unfit_tensorflow(tmp_path, users, asked, message):
    chosen, error = choose_tensorflow(tmp_path, users, TF_ROI_TENSORFLOW=asked)
    assert (chosen, message in error) == ("", True)


@pytest.fixture
def machine(tmp_path, monkeypatch):
    """Returns a function that gives the machine an nvcc, a driver and GPUs."""

    def program(path, script):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(f"#!/bin/sh\n{script}\n")
        path.chmod(0o755)

    def set_up(release=None, gpus=(), compiles=True):
        def nvcc(path, release):
            script = (
                f'[ "$1" = --version ] && echo "release {release}, V" || exit {int(not compiles)}'
            )
            program(path, script)

        if release:
            nvcc(tmp_path / "path" / "nvcc", release)
        if gpus:
            program(tmp_path / "path" / "nvidia-smi", "printf '%s\\n' " + " ".join(gpus))
        nvcc(tmp_path / "fetched" / "bin" / "nvcc", "12.9")
        monkeypatch.setenv("PATH", str(tmp_path / "path"))
        monkeypatch.setattr(conda_tools, "fetch", lambda *specs: tmp_path / "fetched")
        monkeypatch.setattr("ctypes.util.find_library", lambda name: name if gpus else None)

    return set_up


def chosen_nvcc(tensorflow="tensorflow"):
    variables = compilers.cuda_variables(tensorflow, manylinux=False)
    return "TF_ROI_NVCC" in variables and Path(variables["TF_ROI_NVCC"]).parts[-2]


@pytest.mark.parametrize(
    ("release", "gpus", "switch", "expected"),
    [
        ("12.4", [], "", "path"),
        ("11.8", [], "", "path"),
        ("11.5", [], "", "bin"),
        ("13.0", [], "", "bin"),
        (None, ["8.6"], "", "bin"),
        (None, [], "1", "bin"),
        (None, [], "", False),
        ("12.4", ["8.6"], "0", False),
    ],
)
def test_nvcc(machine, monkeypatch, release, gpus, switch, expected):
    machine(release, gpus)
    monkeypatch.setenv("TF_ROI_CUDA", switch)
    assert chosen_nvcc() == expected


def test_a_named_nvcc_is_used_and_tensorflow_cpu_needs_none(machine, monkeypatch, tmp_path):
    machine("13.0", ["9.0"])
    monkeypatch.setenv("TF_ROI_NVCC", str(tmp_path / "path" / "nvcc"))
    assert (chosen_nvcc(), chosen_nvcc("tensorflow-cpu")) == ("path", False)


@pytest.mark.parametrize("compiles", [False, True])
def test_host_compiler_is_fetched_if_nvcc_refuses_the_machine_s(machine, compiles):
    machine("12.9", compiles=compiles)
    host = compilers.cuda_variables("tensorflow", manylinux=False)["TF_ROI_NVCC_HOST_COMPILER"]
    assert host == "" if compiles else host.endswith("-conda-linux-gnu-g++")


@pytest.mark.parametrize(("gpus", "expected"), [(["8.6", "12.0", "8.6"], "120,86"), ([], None)])
def test_native_architectures(machine, monkeypatch, gpus, expected):
    machine("12.9", gpus)
    monkeypatch.setenv("TF_ROI_CUDA_ARCHITECTURES", "native")
    variables = compilers.cuda_variables("tensorflow", manylinux=False)
    assert variables.get("TF_ROI_CUDA_ARCHITECTURES") == expected


@pytest.mark.parametrize(
    ("name", "value"),
    [("TF_ROI_CUDA", "yes"), ("TF_ROI_CUDA_ARCHITECTURES", "8.6"), ("TF_ROI_NVCC", "/no/nvcc")],
)
def test_bad_variable(machine, monkeypatch, name, value):
    machine("12.9")
    monkeypatch.setenv(name, value)
    with pytest.raises(SystemExit, match=f"{name} is '{value}'"):
        chosen_nvcc()
