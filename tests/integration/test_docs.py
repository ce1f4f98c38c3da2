"""The demo, and the code in the documentation, run."""

import re

import pytest

from tests.support import processes

pytestmark = pytest.mark.only_for()

PAGES = [
    page
    for pattern in ("*.md", "docs/*.md", "examples/*/*.md")
    for page in sorted(processes.ROOT.glob(pattern))
]


def test_demo(tmp_path):
    output = processes.run_python("from examples import demo; demo.main()", tmp_path)
    assert "sees: face, shuttle, helmet, patch, flag" in output
    assert (tmp_path / "crops.png").stat().st_size > 10_000


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(processes.ROOT)))
def test_page(page, tmp_path, monkeypatch):
    text = page.read_text()
    for link in re.findall(r"\]\((?!http|#)([^)#]+)", text):
        assert (page.parent / link).exists(), link
    monkeypatch.chdir(tmp_path)
    exec("\n".join(re.findall(r"```python\n(.*?)```", text, re.DOTALL)), {})
