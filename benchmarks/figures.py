"""Put a benchmark's table into the manual, so that no figure is typed twice."""

import re
from pathlib import Path

DOCS = Path(__file__).parent.parent / "docs"


def publish(page, name, header, rows, *, write=True):
    """Print the table, and write it under the line `<!-- table: NAME -->` of the page, in place of the one there."""
    lines = [header, ["---"] * len(header), *rows]
    table = "".join(f"| {' | '.join(map(str, line))} |\n" for line in lines)
    print(table, flush=True)
    if write:
        marker, text = f"<!-- table: {name} -->\n", (DOCS / page).read_text(encoding="utf-8")
        text, found = re.subn(re.escape(marker) + r"(\|.*\n)*", lambda _: marker + table, text)
        if not found:
            raise SystemExit(f"{page} has no line {marker}")
        (DOCS / page).write_text(text, encoding="utf-8")
