"""The manual's `sh` and `python` blocks, run word for word, each page in an empty folder."""

import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
PAGES = sorted((ROOT / "docs").glob("*.md"))


def blocks(page, language):
    return "".join(
        re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.DOTALL | re.MULTILINE)
    )


@pytest.mark.parametrize("page", [p for p in PAGES if blocks(p, "sh")], ids=lambda page: page.stem)
def test_a_page_works_when_followed(page, shell, tmp_path):
    assert "Results: " in shell(blocks(page, "sh"), tmp_path)
    (tmp_path / "page.py").write_text(blocks(page, "python"))
    assert shell("python page.py", tmp_path)


def test_the_readmes_first_run_works(shell, tmp_path):
    (command,) = re.findall(
        r"^python -m src\.train.*", (ROOT / "README.md").read_text(), re.MULTILINE
    )
    assert "Threshold 0.36" in shell(command, tmp_path, PYTHONPATH=ROOT)


@pytest.mark.parametrize(("example", "page"), [("lion", "optimizers"), ("poisson", "models")])
def test_the_page_shows_the_example_that_is_tested(example, page):
    assert (ROOT / f"examples/{example}.py").read_text() in (ROOT / f"docs/{page}.md").read_text()


@pytest.mark.parametrize("page", [ROOT / "README.md", *PAGES], ids=lambda page: page.stem)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https:)([^)#]+)", page.read_text())
    assert [target for target in targets if not (page.parent / target).exists()] == []
