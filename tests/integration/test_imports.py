"""Dependencies between the Python folders point one way."""

import re

import pytest

from tests.support.processes import ROOT


@pytest.mark.parametrize(
    ("folder", "forbidden"),
    [
        ("tf_roi", "tests|benchmarks|harness|examples"),
        (
            "tf_roi/core",
            r"tf_roi\.(families|layers|metrics|callbacks|compat|onnx|litert)|\.+families",
        ),
        ("tf_roi/families", r"tf_roi\.(layers|metrics|callbacks|compat|onnx|litert)"),
        ("harness", "tests|benchmarks|tensorflow|tf_roi"),
        ("tests", "benchmarks"),
    ],
)
def test_a_folder_imports_nothing_above_it(folder, forbidden):
    statement = re.compile(rf"^\s*(from|import) ({forbidden})\b", re.MULTILINE)
    files = list((ROOT / folder).rglob("*.py"))
    assert files
    assert [str(path) for path in files if statement.search(path.read_text())] == []
