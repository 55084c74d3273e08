"""The manual's examples run, and its reference says what the docstrings do."""

import runpy
import shutil
import subprocess

import pytest
from matplotlib import pyplot

from tests.manual import ROOT, Block, blocks_of, commands_of, run_page

PAGES = [page for page in (ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))) if blocks_of(page)]


@pytest.fixture(autouse=True)
def working_folder(tmp_path, monkeypatch):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MPLBACKEND", "Agg")
    pyplot.switch_backend("Agg")
    yield
    pyplot.close("all")


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_examples_of_a_page_run(page):
    run_page(page)


def test_the_reference_is_up_to_date():
    maker = runpy.run_path(str(ROOT / "docs" / "make_api.py"))
    assert maker["PAGE"].read_text(encoding="utf-8") == maker["make_page"](), "Run `python tasks.py docs`."


def test_blocks_run_in_order_and_a_failing_command_is_noticed(tmp_path):
    page = tmp_path / "page.md"
    page.write_text("```python\nx = 1\n```\n```text\nx = 5\n```\n- Item\n  ```python\n  x += 1\n  ```\n")
    assert run_page(page)["x"] == 2
    page.write_text("```sh\nsoop --no-such-option\n```\n")
    with pytest.raises(subprocess.CalledProcessError):
        run_page(page)


def test_no_command_is_passed_over():
    assert commands_of(Block("console", "$ soop a \\\nb\noutput\n$ cat c | soop d\n", 0)) == [
        "soop a  b",
        "cat c | soop d",
    ]
    for block in (Block("sh", "soop a\npip install .\n", 0), Block("console", "soop a\n", 0)):
        with pytest.raises(AssertionError, match="fenced as `text`"):
            commands_of(block)
