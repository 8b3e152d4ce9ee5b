-- The tables of format1.sql, seen as those of format2.sql. A temporary view hides the table of its name, and leaves the
-- file as it is. The tables zones, pictures and changes are the same in both formats.
CREATE TEMP VIEW run AS SELECT id, details FROM main.run;

CREATE TEMP VIEW counts AS
SELECT 0 AS action, counted_at, software_version, method, model_name, model_checksum, assessed, settings_name,
    settings_toml, options
FROM main.run;

CREATE TEMP VIEW flags AS SELECT 0 AS action, code, severity, message FROM main.flags ORDER BY rowid;

CREATE TEMP VIEW skipped AS SELECT 0 AS action, name, cause FROM main.skipped ORDER BY rowid;

CREATE TEMP VIEW sources AS
SELECT id, 0 AS action, name, path, '' AS part, kind, 1 AS film, width, height, 1 AS orientation, mpp, scale_origin,
    checksum, origin_x, origin_y, track, overview, x'' AS stream_state
FROM main.sources;

CREATE TEMP VIEW cells AS
SELECT id, source, x, y, width, height, picture_x, picture_y, picture_width, picture_height FROM main.cells;

CREATE TEMP VIEW verdicts AS
SELECT 0 AS action, id AS cell, label, confidence, runner_up, subtype, referral, NULL AS suspicion,
    coalesce(exclusion = 'cut_by_edge' AND referral NOT IN ('possible_blast', 'possible_promyelocyte'), 0)
        AS waived_at_edge,
    exclusion
FROM main.cells WHERE label IS NOT NULL;

CREATE TEMP VIEW actions AS SELECT id, at, reviewer, kind, undoes, NULL AS request FROM main.actions;

CREATE TEMP VIEW fields (source, jpeg) AS SELECT 0, 0 WHERE 0;

CREATE TEMP VIEW class_lists (id, names) AS SELECT 0, 0 WHERE 0;

CREATE TEMP VIEW evidence (cell, classes, strangeness, probabilities, embedding) AS SELECT 0, 0, 0, 0, 0 WHERE 0;

CREATE TEMP VIEW signed (action, figures) AS SELECT 0, 0 WHERE 0;

CREATE TEMP VIEW present (name, value) AS SELECT 0, 0 WHERE 0;
