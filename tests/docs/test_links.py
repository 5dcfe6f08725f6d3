import re

import pytest
from manual import PAGES, ROOT, prose


def links(page):
    """The (file, anchor) of each link within the project."""
    for target in re.findall(r"\]\(([^)\s]+)\)", re.sub(r"`[^`]*`", "", prose(page))):
        if not re.match(r"https?:|mailto:", target):
            file, _, anchor = target.partition("#")
            yield ((ROOT / page).parent / file).resolve() if file else ROOT / page, anchor


def anchors(page):
    headings = re.findall(r"^#+ (.+)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES)
def test_links_lead_somewhere(page):
    assert [file for file, _ in links(page) if not (file.exists() and file.is_relative_to(ROOT))] == []
    assert [(file, anchor) for file, anchor in links(page) if anchor and anchor not in anchors(file)] == []


@pytest.mark.parametrize("page", PAGES)
def test_the_files_that_a_page_names_exist(page):
    folders = "benchmarks|deploy|examples|scripts|sdk|server|tests|training|unity_client|unreal_client"
    paths = re.findall(rf"(?<![\w/.-])(?:{folders})/[\w/.*~-]*[\w*~]", (ROOT / page).read_text("utf-8"))
    assert [path for path in paths if not any(ROOT.glob(path))] == []


def test_the_readme_links_to_every_page():
    linked = {file for file, _ in links("README.md")}
    assert {*ROOT.glob("docs/*.md"), ROOT / "CHANGELOG.md"} - linked == set()
