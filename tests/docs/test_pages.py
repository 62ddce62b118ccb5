import re
import shlex
import subprocess
import sysconfig
import tomllib
from pathlib import Path

import pytest

import foretell as ft
from tests.docs import pages

each_page = pytest.mark.parametrize("page", pages.PAGES, ids=lambda page: page.name)


@each_page
def test_a_page_prints_and_draws_what_it_shows(page):
    with pages.workspace() as folder:
        for example, printed in pages.run(page):
            pages.check(example, printed)
        assert all((folder / name).is_file() for name in pages.pictures(page))


@each_page
def test_links_lead_somewhere(page):
    prose = re.sub(r"```.*?```|`[^`]*`", "", page.read_text(encoding="utf-8"), flags=re.S)
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", prose)
    assert [target for target in targets if not (page.parent / target).exists()] == []


@pytest.mark.parametrize("page", ["README.md", "examples/README.md"])
def test_shell_examples_run(page):
    commands = re.findall(r"^foretell (?:predict|fit|check|report) .*", (pages.ROOT / page).read_text("utf-8"), re.M)
    assert commands
    with pages.workspace():
        for command in commands:
            program, *arguments = shlex.split(command, comments=True)
            done = subprocess.run([Path(sysconfig.get_path("scripts")) / program, *arguments], capture_output=True)
            assert done.returncode == 0, done.stderr.decode()


def test_the_first_example_needs_no_files():
    pages.first_example()


def test_every_page_is_in_the_navigation():
    sections = tomllib.loads((pages.ROOT / "zensical.toml").read_text("utf-8"))["project"]["nav"]
    assert set(re.findall(r"[\w-]+\.md", str(sections))) == {page.name for page in pages.PAGES[1:]}


def test_every_public_name_is_in_the_api_reference():
    documented = re.findall(r"^::: \S+\.(\w+)$", (pages.ROOT / "docs" / "api.md").read_text("utf-8"), re.M)
    assert set(ft.__all__) <= set(documented)


def test_a_wrong_output_is_noticed():
    assert pages.agrees("mean 0.124, at most 9", "mean 0.125, at most 9")
    assert not pages.agrees("mean 0.124, at most 9", "mean 0.124, at most 8")
    assert not pages.agrees("mean 0.124", "mean 0.13, at most 9")
    assert not pages.agrees("good 0.1", "doubtful 0.1")
