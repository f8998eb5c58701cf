"""The commands of the manual's pages, so that tests run the very words that a reader would."""

import re
import shlex
from pathlib import Path

ROOT = Path(__file__).parents[1]
_NUMBER = r"-?\d+(?:\.\d+)?(?:e-?\d+)?"


def blocks(page, kind):
    """The lines in the page's fenced blocks of one kind."""
    found = re.findall(rf"```{kind}\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)
    return "".join(found).replace("\\\n", "").splitlines()


def commands(page):
    """Each as a list of words."""
    return [words for line in blocks(page, "sh") if (words := shlex.split(line, comments=True))]


def unprinted(page, printed):
    """The page's sample lines of output that are not in `printed`, whatever their numbers."""
    printed = re.sub(_NUMBER, "0", printed)
    return [line for line in blocks(page, "text") if re.sub(_NUMBER, "0", line) not in printed]
