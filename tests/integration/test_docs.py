"""The demo and the code in the documentation run, and the site builds."""

import inspect
import re
from pathlib import Path

import numpy as np
import pytest

import tf_roi
from tests.support import processes

pytestmark = pytest.mark.only_for()

PAGES = [
    page
    for pattern in ("*.md", "docs/*.md", "examples/*/*.md")
    for page in sorted(processes.ROOT.glob(pattern))
]
TUTORIAL = processes.ROOT / "docs" / "tutorial.md"


def test_demo(tmp_path):
    output = processes.run_python("from examples import demo; demo.main()", tmp_path)
    assert "sees: face, shuttle, helmet, patch, flag" in output
    assert (tmp_path / "crops.png").stat().st_size > 10_000


def code_of(page):
    return "\n".join(re.findall(r"```python\n(.*?)```", page.read_text(), re.DOTALL))


@pytest.mark.parametrize(
    "page",
    [page for page in PAGES if page != TUTORIAL and code_of(page)],
    ids=lambda page: str(page.relative_to(processes.ROOT)),
)
def test_page(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    exec(code_of(page), {})


def run_tutorial(code):
    """Returns its variables, after checking that the export gives the model's detections."""
    exec(code, names := {})
    expected = names["detector"].predict_step(names["image"])
    for field in ("counts", "labels", "scores", "boxes"):
        np.testing.assert_allclose(names["exported"][field], getattr(expected, field), atol=1e-3)
    assert Path("detections.jpg").stat().st_size > 10_000
    return names


def test_a_few_steps_of_the_tutorial(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    code, sizes = code_of(TUTORIAL), "1600, 160, 12"
    assert len(code.splitlines()) < 200
    assert code.count(sizes) == 1
    names = run_tutorial(code.replace(sizes, "48, 16, 2"))
    for first, second in (names[name]["loss"] for name in ("history", "oriented_history")):
        assert second < first


@pytest.mark.slow
def test_the_tutorial_s_detectors_learn(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = run_tutorial(code_of(TUTORIAL))
    assert names["history"]["val_AP50"][-1] > 0.8
    assert names["oriented_history"]["val_AP50"][-1] > 0.8
    assert names["exported"]["counts"] > 0


def test_the_site_builds_with_no_broken_link_and_has_every_public_name(tmp_path):
    """As `make docs` does, which takes any warning for an error."""
    code = "import sys; from sphinx.cmd import build; sys.exit(build.main(sys.argv[1:]))"
    processes.run_python(code, "--fail-on-warning", "--quiet", "--conf-dir=docs", ".", tmp_path)
    reference = (tmp_path / "docs" / "reference.html").read_text()
    table = (processes.ROOT / "docs" / "reference.md").read_text()
    for module in (tf_roi, tf_roi.layers, tf_roi.metrics, tf_roi.callbacks):
        for name in module.__all__:
            thing = getattr(module, name)
            if not inspect.ismodule(thing):
                assert f'id="{module.__name__}.{name}"' in reference
                assert f"{name}`" in table or issubclass(thing, tuple), name
    # On the site these lead to the docstrings, so Sphinx does not check them.
    for name, path in re.findall(r"\[`(?:\w+\.)?(\w+)`\]\(\.\./(tf_roi/.*?)\)", table):
        source = processes.ROOT / path
        assert source.stem == name or re.search(rf"(def|class) {name}\(", source.read_text()), name
