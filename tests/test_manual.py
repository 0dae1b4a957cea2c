"""The manual's examples run, and its links lead somewhere."""

import re
import shlex

import pytest

from kuhnbot import Policy
from tests.helpers import ROOT, write

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"^```(sh|python|json)\n(.*?)^```", re.MULTILINE | re.DOTALL)


def text_of(page):
    return page.read_text(encoding="utf-8")


@pytest.mark.parametrize(
    "page", [p for p in PAGES if BLOCK.search(text_of(p))], ids=lambda p: p.name
)
def test_the_examples_run_in_order(kuhnbot, page):
    for language, code in BLOCK.findall(text_of(page)):
        if language == "json":
            assert Policy.load(write("example.json", code)).table
        elif file_name := re.match(r"# ([\w/]+\.py)\n", code):
            write(file_name[1], code)
        elif language == "python":
            exec(code, {})
        else:
            # Installing is left to .ci/run.
            for command in re.findall(r"^(?:.* && python -m )?kuhnbot (.*)", code, re.MULTILINE):
                ran = kuhnbot(*shlex.split(command, comments=True))
                assert ran.code == 0, (command, ran.err)
                assert "Traceback" not in ran.err, command


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_files(page):
    targets = re.findall(r"\]\(([^)#]+)", text_of(page))
    assert [target for target in targets if not (page.parent / target).exists()] == []
