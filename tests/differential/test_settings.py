import os
import re
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from leukodiff.classes import Label
from leukodiff.differential.settings import DEFAULTS, load_settings, parse_settings, save_settings
from leukodiff.errors import InputError

RANGES = '[[ranges]]\nname = "all"\nfrom_years = 0\n'


def test_a_file_changes_only_what_it_names(tmp_path):
    path = tmp_path / "lab.toml"
    path.write_text('laboratory = "Hôpital"\nmodel = "ours"\nflag_above.smudge = 20\n', encoding="utf-8-sig")
    settings = load_settings(path)
    assert (settings.name, settings.laboratory, settings.model) == ("lab.toml", "Hôpital", tmp_path / "ours")
    assert (settings.flag_above[Label.SMUDGE], settings.flag_above[Label.BLAST]) == (20, 0)
    assert settings.ranges_at(18).absolute[Label.NEUTROPHIL] == (2, 7)
    assert parse_settings(settings.toml) == replace(settings, name=None)


def test_the_standing_file_applies_without_being_named(tmp_path, monkeypatch):
    (tmp_path / "leukodiff").mkdir()
    (tmp_path / "leukodiff" / "settings.toml").write_text('laboratory = "Standing"')
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path))
    assert load_settings().laboratory == "Standing"
    monkeypatch.setenv("LEUKODIFF_SETTINGS", str(tmp_path / "gone.toml"))
    with pytest.raises(InputError, match=r"gone\.toml"):
        load_settings()


@given(st.text(min_size=1).filter(str.strip))
def test_any_name_survives_being_stored(name):
    settings = replace(parse_settings("ranges = []"), laboratory=name)
    assert parse_settings(settings.toml) == settings


@pytest.mark.parametrize(
    ("text", "key"),
    [
        ('labratory = "A"', "'labratory'"),
        ('font = "gone.ttf"', "font names"),
        ("laboratory = 3", "laboratory must"),
        ('smudge_cells = "ignore"', "smudge_cells"),
        ("flag_above.blasts = 1", "flag_above.blasts"),
        ('flag_above.blast = "1"', "flag_above.blast"),
        ("flag_above.blast = nan", "flag_above.blast"),
        ("flag_above = 1", "flag_above"),
        ("[ranges]", "[[ranges]]"),
        (RANGES + "absolute.neutrophil = [7, 2]", "ranges[1].absolute.neutrophil"),
        (RANGES + "absolute.neutrophil = [2000, 7000]", "ranges[1].absolute.neutrophil"),
        (RANGES + "percent.neutrophil = [2,0, 7,0]", "ranges[1].percent.neutrophil"),
        (RANGES + "percent.neut = [2, 7]", "ranges[1].percent.neut"),
        (RANGES + "to_years = 0", "ranges[1].to_years"),
        (RANGES + RANGES, "overlap"),
        ("\nlaboratory = A", "line 2"),
        ('model = "~models/ours"', "model starts with ~models"),
        ('model = ""', "model must name a folder"),
        (r'model = "C:\Users\lab"', "Write a path with /"),
        (r'model = "D:\models"', "Write a path with /"),
        ("model = 3", "model must be text"),
        ('name = "ours"', "no key 'name'"),
        ('stock_comments = "One."', "stock_comments must be a list"),
        ("critical.neutrophil = 0.5", "critical.neutrophil must be [low, high]"),
        ('[[ranges]]\nname = "all"', "ranges[1].from_years must be given"),
        (RANGES + "to_year = 3", "no key 'ranges[1].to_year'"),
    ],
)
def test_a_mistake_is_named_with_its_key(tmp_path, text, key):
    if "~" in text and os.name == "nt":
        pytest.skip("Windows takes ~models for another user's folder")
    (tmp_path / "lab.toml").write_text(text)
    with pytest.raises(InputError, match=r"lab\.toml: .*" + re.escape(key)):
        load_settings(tmp_path / "lab.toml")


def test_shipped_ranges_are_examples_until_they_are_changed_or_adopted(tmp_path):
    settings = save_settings(tmp_path / "lab.toml", laboratory="Ours")
    assert all(group.example for group in parse_settings(settings.toml).ranges)
    newborn, *others, adult = settings.ranges
    ours = replace(adult, absolute={Label.NEUTROPHIL: (1.8, 7.5)})
    saved = save_settings(tmp_path / "lab.toml", ranges=[replace(newborn, example=False), *others, ours])
    assert [group.example for group in saved.ranges] == [False, *[True] * 6, False]
    assert saved == load_settings(tmp_path / "lab.toml")


def test_saving_keeps_comments_and_other_keys_and_writes_no_mistake(tmp_path):
    path = tmp_path / "lab.toml"
    path.write_text('# Agreed in May.\nmodel = "old"\n[flag_above]\nsmudge = 20  # ours\n' + RANGES)
    saved = save_settings(path, laboratory='H\u00f4pital "A"', stock_comments=["One."], model=None)
    assert (saved.laboratory, saved.stock_comments, saved.model) == ('Hôpital "A"', ("One.",), None)
    assert (saved.flag_above[Label.SMUDGE], saved.ranges[0].name) == (20, "all")
    text = path.read_text(encoding="utf-8")
    assert "# Agreed in May." in text and "# ours" in text
    with pytest.raises(InputError, match=r"ranges\[1\].absolute.neutrophil"):
        save_settings(path, ranges=[{"name": "a", "from_years": 0, "absolute": {"neutrophil": [7, 2]}}])
    assert path.read_text(encoding="utf-8") == text
    assert save_settings(path, **saved.values) == saved


def test_a_copy_of_the_shipped_file_can_be_edited_with_windows_line_ends(tmp_path):
    path = tmp_path / "lab.toml"
    path.write_text(DEFAULTS.read_text(encoding="utf-8"), encoding="utf-8-sig", newline="\r\n")
    shipped = load_settings(path)
    saved = save_settings(path, ranges=shipped.ranges[-2:], laboratory="Ours", critical={"wbc": (2, 50)})
    critical = shipped.critical | {"wbc": (2, 50)}
    assert saved == replace(shipped, ranges=shipped.ranges[-2:], laboratory="Ours", critical=critical)
