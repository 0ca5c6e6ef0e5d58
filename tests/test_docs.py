"""The docs' examples run, and their generated pages are current."""

import doctest
import os
import re
import shutil
import subprocess

import pytest

from generated_docs import PAGES
from support import BUILD, ROOT

DOCS = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]


def blocks(*languages):
    return [
        pytest.param(language, code, id=f"{path.name}-{number}")
        for path in DOCS
        for number, (language, code) in enumerate(re.findall(r"^```(\w+)\n(.*?)^```", path.read_text(), re.S | re.M))
        if language in languages
    ]


@pytest.fixture
def checkout(tmp_path, monkeypatch):
    """A folder that looks like the checkout to an example."""
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    (tmp_path / "include").symlink_to(ROOT / "include")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", f"{BUILD}{os.pathsep}{os.environ['PATH']}")


@pytest.mark.usefixtures("checkout")
@pytest.mark.parametrize(("language", "code"), blocks("pycon"))
def test_python_example(language, code):
    example = doctest.DocTestParser().get_doctest(code, {}, language, None, None)
    failed, attempted = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS).run(example)
    assert (failed, attempted > 0) == (0, True)


@pytest.mark.usefixtures("checkout")
@pytest.mark.parametrize(("language", "code"), blocks("console"))
def test_command_example(language, code):
    for line, shown in re.findall(r"^\$ (.*)\n((?:[^$].*\n)*)", code, re.M):
        printed = subprocess.run(line, shell=True, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True).stdout
        assert doctest.OutputChecker().check_output(shown, printed, doctest.ELLIPSIS), printed


@pytest.mark.parametrize(("language", "code"), blocks("c", "cpp", "cmake"))
def test_a_compiled_example_is_an_excerpt_of_code_that_runs(language, code):
    files = [path for folder in ("examples", "ops", "src") for path in (ROOT / folder).rglob("*")]
    sources = ["".join(path.read_text().split()) for path in files if path.suffix in (".c", ".cc", ".h", ".txt")]
    assert any("".join(code.split()) in source for source in sources)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_generated_page_is_current(page):
    assert page.read_text() == PAGES[page](), "run `make docs`"


def test_links_lead_somewhere():
    links = [(path, link) for path in DOCS for link in re.findall(r"\]\(([^)#:]+)[)#]", path.read_text())]
    assert links
    assert [(path.name, link) for path, link in links if not (path.parent / link).exists()] == []
