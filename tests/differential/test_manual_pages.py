"""The manual's lists of flags, settings and stored words, and its generated tables, are held to the code."""

import re
import runpy
from pathlib import Path

from leukodiff.cells import Exclusion, Referral
from leukodiff.differential.settings import parse_settings
from leukodiff.morphology import FEATURES
from leukodiff.specimen import ScaleOrigin
from leukodiff.store.log import ActionKind

ROOT = Path(__file__).parents[2]


def missing(page, names):
    text = (ROOT / "docs" / page).read_text(encoding="utf-8")
    return sorted(name for name in names if not re.search(rf"`\[*{name}\b", text))


def test_every_flag_is_explained():
    source = "".join(path.read_text(encoding="utf-8") for path in (ROOT / "src").rglob("*.py"))
    codes = {*re.findall(r'\bFlag\(\s*"(\w+)"', source), *parse_settings("").flag_above}
    assert missing("reports.md", codes | {feature.id for feature in FEATURES.values() if feature.urgent}) == []


def test_every_setting_is_explained():
    assert missing("settings.md", parse_settings('laboratory = "A"\nmodel = "m"\nfont = "f"').values) == []


def test_every_stored_word_is_listed():
    tables = re.findall(r"TABLE IF NOT EXISTS (\w+)", (ROOT / "src/leukodiff/store/format2.sql").read_text("utf-8"))
    words = [member.name.lower() for members in (Referral, Exclusion, ScaleOrigin, ActionKind) for member in members]
    assert missing("code.md", [*tables, *words]) == []


def test_the_generated_tables_are_current():
    for (page, name), table in runpy.run_path(str(ROOT / "benchmarks" / "reference.py"))["TABLES"].items():
        header, rows = table()
        text = (ROOT / "docs" / page).read_text(encoding="utf-8")
        shown = text.partition(f"<!-- table: {name} -->\n")[2].split("\n\n")[0].splitlines()
        wanted = [f"| {' | '.join(row)} |" for row in (header, ["---"] * len(header), *rows)]
        assert shown == wanted, "Run python benchmarks/reference.py"
