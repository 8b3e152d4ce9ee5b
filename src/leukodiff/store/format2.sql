-- Format 2 of specimen.db. Released formats never change: a new one gets a new file, and a migration.
-- docs/code.md explains the rules. Times are ISO 8601; boxes are in full-resolution pixels.
-- A column `action` says when its row was added: 0 at the first count, else the id of an `extend` in the log.
PRAGMA application_id = 1280001094;  -- "LKDF"
PRAGMA user_version = 2;

CREATE TABLE IF NOT EXISTS run (  -- one row
    id TEXT NOT NULL,                -- random, so that a recount is never mistaken for the count it replaced
    details TEXT NOT NULL            -- JSON object, as given at the count
);

CREATE TABLE IF NOT EXISTS counts (  -- the last row holds, with the flags and the skipped of the same action
    action INTEGER PRIMARY KEY,
    counted_at TEXT NOT NULL,
    software_version TEXT NOT NULL,
    method TEXT NOT NULL,
    model_name TEXT NOT NULL,
    model_checksum TEXT NOT NULL,
    assessed TEXT NOT NULL,          -- JSON list of labels
    settings_name TEXT,
    settings_toml TEXT NOT NULL,
    options TEXT NOT NULL            -- JSON object
);

CREATE TABLE IF NOT EXISTS flags (
    action INTEGER NOT NULL,
    code TEXT NOT NULL,
    severity TEXT NOT NULL,
    message TEXT NOT NULL
);

CREATE TABLE IF NOT EXISTS skipped (action INTEGER NOT NULL, name TEXT NOT NULL, cause TEXT NOT NULL);

CREATE TABLE IF NOT EXISTS sources (
    id INTEGER PRIMARY KEY,          -- from 0
    action INTEGER NOT NULL,
    name TEXT NOT NULL,
    path BLOB,                       -- as the file system spells it
    part TEXT NOT NULL,              -- which page, scene, frame or zip member of that file
    kind TEXT NOT NULL,
    film INTEGER NOT NULL,
    width INTEGER NOT NULL,
    height INTEGER NOT NULL,
    orientation INTEGER NOT NULL,    -- EXIF
    mpp REAL NOT NULL,
    scale_origin TEXT NOT NULL,
    checksum TEXT NOT NULL,
    origin_x INTEGER NOT NULL,
    origin_y INTEGER NOT NULL,
    track BLOB,                      -- polygons: one open path
    overview BLOB,                   -- JPEG
    stream_state BLOB NOT NULL       -- the pipeline's own; no result depends on reading it
);

CREATE TABLE IF NOT EXISTS fields (  -- whole frames that no file holds
    source INTEGER PRIMARY KEY REFERENCES sources,
    jpeg BLOB NOT NULL
);

CREATE TABLE IF NOT EXISTS zones (
    source INTEGER NOT NULL REFERENCES sources,
    reason TEXT,                     -- NULL for the counting area
    shape BLOB NOT NULL              -- polygons: the boundary, then its holes
);

CREATE TABLE IF NOT EXISTS cells (
    id INTEGER PRIMARY KEY,          -- from 1
    source INTEGER NOT NULL REFERENCES sources,
    x INTEGER NOT NULL,
    y INTEGER NOT NULL,
    width INTEGER NOT NULL,
    height INTEGER NOT NULL,
    picture_x INTEGER NOT NULL,
    picture_y INTEGER NOT NULL,
    picture_width INTEGER NOT NULL,
    picture_height INTEGER NOT NULL
);

CREATE TABLE IF NOT EXISTS verdicts (  -- the machine's; a cell's last row holds, and a cell added in review has none
    action INTEGER NOT NULL,
    cell INTEGER NOT NULL REFERENCES cells,
    label TEXT NOT NULL,
    confidence REAL NOT NULL,
    runner_up TEXT,
    subtype TEXT,
    referral TEXT,
    suspicion REAL,
    waived_at_edge INTEGER NOT NULL, -- 1 if the referral does not hold while the cell is cut by the edge
    exclusion TEXT,
    PRIMARY KEY (action, cell)
) WITHOUT ROWID;

CREATE TABLE IF NOT EXISTS class_lists (  -- a model's own classes
    id INTEGER PRIMARY KEY,
    names TEXT NOT NULL UNIQUE       -- JSON list
);

CREATE TABLE IF NOT EXISTS evidence (  -- what the method saw, unchanged
    cell INTEGER PRIMARY KEY REFERENCES cells,
    classes INTEGER NOT NULL REFERENCES class_lists,
    strangeness REAL NOT NULL,
    probabilities BLOB NOT NULL,     -- little-endian float32, one for each class
    embedding BLOB NOT NULL          -- little-endian float32
);

CREATE TABLE IF NOT EXISTS pictures (  -- apart from the cells, so that listing those stays quick
    cell INTEGER PRIMARY KEY REFERENCES cells,
    outline BLOB,                    -- polygons: the cell, then each lobe of its nucleus
    jpeg BLOB NOT NULL
);

CREATE TABLE IF NOT EXISTS actions (  -- the log: one row for each thing that was done after the first count
    id INTEGER PRIMARY KEY,          -- from 1
    at TEXT NOT NULL,
    reviewer TEXT NOT NULL,
    kind TEXT NOT NULL,
    undoes INTEGER REFERENCES actions,
    request TEXT                     -- the sender's id for it, so that a retry is not done twice
);

CREATE TABLE IF NOT EXISTS changes (
    action INTEGER NOT NULL REFERENCES actions,
    cell INTEGER REFERENCES cells,   -- NULL for entries of the worksheet
    old TEXT NOT NULL,               -- JSON object, or null while an added cell is not there
    new TEXT NOT NULL
);

CREATE INDEX IF NOT EXISTS changes_by_action ON changes (action);

CREATE TABLE IF NOT EXISTS signed (  -- the result of each signing, which is never computed again
    action INTEGER PRIMARY KEY REFERENCES actions,
    figures TEXT NOT NULL            -- JSON object
);

CREATE TABLE IF NOT EXISTS present (  -- the only rows that are replaced; no result depends on them
    name TEXT PRIMARY KEY,           -- `summary` (JSON, for worklists) or `stream_state` (the pipeline's own)
    value BLOB NOT NULL
);
