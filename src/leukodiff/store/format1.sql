-- Format 1 of specimen.db. Released formats never change: a new one gets a new file, and a reader for both.
-- docs/code.md explains the rules. Times are ISO 8601; boxes are in full-resolution pixels.
PRAGMA application_id = 1280001094;  -- "LKDF"
PRAGMA user_version = 1;

CREATE TABLE run (                   -- one row
    id TEXT NOT NULL,                -- random, so that a recount is never mistaken for the count it replaced
    counted_at TEXT NOT NULL,
    software_version TEXT NOT NULL,
    method TEXT NOT NULL,
    model_name TEXT NOT NULL,
    model_checksum TEXT NOT NULL,
    assessed TEXT NOT NULL,          -- JSON list of labels
    settings_name TEXT,
    settings_toml TEXT NOT NULL,
    options TEXT NOT NULL,           -- JSON object
    details TEXT NOT NULL            -- JSON object, as given at the count
);

CREATE TABLE flags (code TEXT NOT NULL, severity TEXT NOT NULL, message TEXT NOT NULL);

CREATE TABLE skipped (name TEXT NOT NULL, cause TEXT NOT NULL);

CREATE TABLE sources (
    id INTEGER PRIMARY KEY,          -- from 0
    name TEXT NOT NULL,
    path BLOB,                       -- as the file system spells it
    kind TEXT NOT NULL,
    width INTEGER NOT NULL,
    height INTEGER NOT NULL,
    mpp REAL NOT NULL,
    scale_origin TEXT NOT NULL,
    checksum TEXT NOT NULL,
    origin_x INTEGER NOT NULL,
    origin_y INTEGER NOT NULL,
    track BLOB,                      -- polygons: one open path
    overview BLOB                    -- JPEG
);

CREATE TABLE zones (
    source INTEGER NOT NULL REFERENCES sources,
    reason TEXT,                     -- NULL for the counting area
    shape BLOB NOT NULL              -- polygons: the boundary, then its holes
);

CREATE TABLE cells (                 -- label to referral are the machine's, and NULL for a cell added in review
    id INTEGER PRIMARY KEY,          -- from 1
    source INTEGER NOT NULL REFERENCES sources,
    x INTEGER NOT NULL,
    y INTEGER NOT NULL,
    width INTEGER NOT NULL,
    height INTEGER NOT NULL,
    picture_x INTEGER NOT NULL,
    picture_y INTEGER NOT NULL,
    picture_width INTEGER NOT NULL,
    picture_height INTEGER NOT NULL,
    label TEXT,
    confidence REAL,
    runner_up TEXT,
    subtype TEXT,
    referral TEXT,
    exclusion TEXT
);

CREATE TABLE pictures (              -- apart from the cells, so that listing those stays quick
    cell INTEGER PRIMARY KEY REFERENCES cells,
    outline BLOB,                    -- polygons: the cell, then each lobe of its nucleus
    jpeg BLOB NOT NULL
);

CREATE TABLE actions (               -- the review log: one row for each thing that a reviewer did
    id INTEGER PRIMARY KEY,          -- from 1
    at TEXT NOT NULL,
    reviewer TEXT NOT NULL,
    kind TEXT NOT NULL,              -- classify, take_out, put_back, add, details, undo or sign
    undoes INTEGER REFERENCES actions
);

CREATE TABLE changes (
    action INTEGER NOT NULL REFERENCES actions,
    cell INTEGER REFERENCES cells,   -- NULL for the specimen's details
    old TEXT NOT NULL,               -- JSON object, or null while an added cell is not there
    new TEXT NOT NULL
);

CREATE INDEX changes_by_action ON changes (action);
