"""Reads the fenced examples of the manual. docs/contributing.md says how they are marked."""

import os
import pwd
import re
from dataclasses import dataclass

from surroundings import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
FENCE = re.compile(r"^( *)```(.*)\n((?:.*\n)*?)\1```$", re.M)


@dataclass
class Example:
    page: str
    line: int
    kind: str  # the words after the fence that are no options: "sh", "yaml job"
    options: dict
    text: str

    def __str__(self):
        return f"{self.page}:{self.line}"


def examples_in(page, text):
    for fence in FENCE.finditer(text):
        words = fence[2].split()
        yield Example(page, text.count("\n", 0, fence.start()) + 1,
                      " ".join(word for word in words if "=" not in word),
                      dict(word.split("=", 1) for word in words if "=" in word),
                      re.sub(f"^{fence[1]}", "", fence[3], flags=re.M))


EXAMPLES = [example for page in PAGES for example in examples_in(page.name, page.read_text())]


def exchanges(session):
    """Each command of a console example, with what it is shown to print."""
    return [part.split("\n", 1) for part in re.split(r"^\$ ", session, flags=re.M)[1:]]


def timeless(text):
    """Without what differs from run to run, or with the width of a column."""
    text = re.sub(r"^\(pretend GPUs: .*", "", text, flags=re.M)
    text = re.sub(r"\d{4}-\d\d-\d\d \d\d:\d\d:\d\d", "TIME", text)
    return " ".join(re.sub(r"\b(\d+(\.\d+)?[dhms])+\b", "DURATION", text).split())


def is_shown(printed, shown):
    shown = re.sub(r"\bada\b", pwd.getpwuid(os.geteuid()).pw_name, timeless(shown))
    pattern = ".*".join(re.escape(part.strip()) for part in shown.split("..."))
    return re.fullmatch(pattern, timeless(printed)) is not None
