"""Bring a file of format 1 to format 2. It is part of the first change, so a kill leaves the old file."""

import sqlite3

from leukodiff.store.file import insert, names_of
from leukodiff.store.log import ActionKind
from leukodiff.store.state import Replay
from leukodiff.store.write import create_tables


def migrate(database: sqlite3.Connection, state: Replay) -> None:
    """Turn the views of `format1_as_2.sql` into the file's own tables, and store the results that were signed."""
    tables = names_of(database, "view", "temp")
    for table in tables:
        database.execute(f"CREATE TEMP TABLE new_{table} AS SELECT * FROM temp.{table}")
    for table in tables:
        database.execute(f"DROP VIEW temp.{table}")
        database.execute(f"DROP TABLE IF EXISTS main.{table}")
    create_tables(database)
    for table in tables:
        database.execute(f"INSERT INTO {table} SELECT * FROM new_{table}")
    signings = [action.id for action in state.actions if action.kind is ActionKind.SIGN]
    insert(database, "signed", zip(signings, (version.figures_json for version in state.versions), strict=True))
