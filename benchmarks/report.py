"""Putting a benchmark's tables into docs/performance.md."""

import re
import sys

from ffcore import datasets
from ffcore.io import locations
from ffcore.io.paths import atomic

PAGE = locations.ROOT / "docs" / "performance.md"


def table(name, header, rows):
    """Print a Markdown table, and put it between the `<!-- name -->` marks of the page."""
    lines = [header, ["---"] * len(header), *rows]
    text = "".join("| " + " | ".join(map(str, line)) + " |\n" for line in lines)
    print(text, flush=True)
    mark, old = f"<!-- {name} -->\n", PAGE.read_text(encoding="utf-8")
    new, count = re.subn(f"{mark}.*?{mark}", lambda _: f"{mark}\n{text}\n{mark}", old, flags=re.S)
    if count != 1:
        raise ValueError(f"{PAGE.name} needs one pair of {mark.strip()} marks")
    with atomic(PAGE) as scratch:
        scratch.write_bytes(new.encode())


def run(*parts):
    """Run the parts named on the command line, or all. One whose data is absent is skipped."""
    named = {part.__name__: part for part in parts}
    if unknown := set(sys.argv[1:]) - set(named):
        sys.exit(f"there is no part {unknown.pop()}; choose from {', '.join(named)}")
    for name in sys.argv[1:] or named:
        try:
            named[name]()
        except datasets.DataUnavailable as error:
            print(f"Skipped {name}: {error}")
