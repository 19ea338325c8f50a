"""Every Python block of the README and the docs runs, and every link between pages resolves."""

import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
PYTHON_BLOCK = re.compile(r"^```python\n(.*?)^```", re.DOTALL | re.MULTILINE)
ANY_CODE = re.compile(r"```.*?```|`[^`\n]*`", re.DOTALL)
LOCAL_LINK = re.compile(r"\]\((?!\w+:)([^)#\s]+)")


def name_of(page):
    return page.relative_to(ROOT).as_posix()


def text_of(page):
    return page.read_text(encoding="utf-8")


@pytest.mark.parametrize("page", [p for p in PAGES if PYTHON_BLOCK.search(text_of(p))], ids=name_of)
def test_examples_run(page, tmp_path, monkeypatch):
    """The blocks of one page share a namespace."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("SMM_DATA", raising=False)
    monkeypatch.setenv("MPLBACKEND", "Agg")
    text, namespace = text_of(page), {"__name__": "__main__"}
    for block in PYTHON_BLOCK.finditer(text):
        padding = "\n" * text.count("\n", 0, block.start(1))  # tracebacks give the page's lines
        exec(compile(padding + block[1], str(page), "exec"), namespace)


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_links_resolve(page):
    links = LOCAL_LINK.findall(ANY_CODE.sub("", text_of(page)))
    assert [link for link in links if not (page.parent / link).exists()] == []
