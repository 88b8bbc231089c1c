"""The examples in the manual."""

import re

import pytest

from support import ROOT, listed

RULES = "".join((ROOT / "docs" / page).read_text()
                for page in ["scheduling.md", "sizing.md", "owners.md", "power.md"])
EXAMPLES = re.findall(r"```yaml\n(.*?)```", RULES, re.S)


@pytest.mark.parametrize("example", EXAMPLES, ids=range(len(EXAMPLES)))
def test_an_example_of_scheduling_meets_its_expectations(write, example):
    expect = listed("sim", write("example.yaml", example))["expect"]
    assert expect["total"] > 1 and expect["unmet"] == []


def test_every_link_between_pages_leads_somewhere():
    pages = [ROOT / "README.md", *(ROOT / "docs").glob("*.md")]
    for page in pages:
        for path, anchor in re.findall(r"]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
            target = page.parent / path if path else page
            assert target.exists(), f"{page.name} links to {path}"
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.M) if anchor else []
            anchors = [re.sub(r"[^\w -]", "", one).lower().replace(" ", "-") for one in headings]
            assert not anchor or anchor in anchors, f"{page.name} links to {path}#{anchor}"
