"""Upgrades of labels.db, as SQL, by the format that each starts from."""

UPGRADES = {
    1: """
    ALTER TABLE queries ADD COLUMN origins TEXT;
    UPDATE queries SET origins = (
        SELECT json_group_array(iif(value LIKE 'clip-%', 'policy@' || step, 'unknown')) FROM json_each(items)
    );

    ALTER TABLE raters ADD COLUMN folded TEXT;
    UPDATE raters SET folded = folded(name);
    CREATE INDEX raters_by_folded_name ON raters (folded);

    DROP TRIGGER never_changed;
    ALTER TABLE answers ADD COLUMN replaces INTEGER REFERENCES answers;
    UPDATE answers SET replaces = (
        SELECT iif(earlier.answer IS NULL, NULL, earlier.id) FROM answers AS earlier
        WHERE earlier.query = answers.query AND earlier.rater = answers.rater AND earlier.id < answers.id
        ORDER BY earlier.id DESC LIMIT 1
    );
    CREATE TRIGGER never_changed BEFORE UPDATE ON answers BEGIN SELECT raise(ABORT, 'answers are kept'); END;

    DROP TRIGGER counted;
    DROP TRIGGER uncounted;
    CREATE TRIGGER counted AFTER INSERT ON labels BEGIN
        UPDATE queries SET given = given + (SELECT NOT excluded FROM raters WHERE name = new.rater)
        WHERE id = new.query;
        UPDATE raters SET answered = answered + 1 WHERE name = new.rater;
    END;
    CREATE TRIGGER uncounted AFTER DELETE ON labels BEGIN
        UPDATE queries SET given = given - (SELECT NOT excluded FROM raters WHERE name = old.rater)
        WHERE id = old.query;
        UPDATE raters SET answered = answered - 1 WHERE name = old.rater;
    END;
    CREATE TRIGGER recounted AFTER UPDATE OF excluded ON raters BEGIN
        UPDATE queries SET given = given + old.excluded - new.excluded
        WHERE id IN (SELECT query FROM labels WHERE rater = new.name);
    END;
    UPDATE queries SET given = (
        SELECT count(*) FROM labels JOIN raters ON name = rater WHERE query = queries.id AND NOT excluded
    );

    CREATE TABLE offers (
        rater TEXT NOT NULL REFERENCES raters,
        query INTEGER NOT NULL REFERENCES queries,
        PRIMARY KEY (rater, query)
    ) WITHOUT ROWID;
    -- Expired leases were not kept, and a browser may still hold an answer to any query.
    INSERT INTO offers SELECT rater, query FROM answers UNION SELECT rater, id FROM tokens, queries;

    CREATE TABLE demonstrations (
        id INTEGER PRIMARY KEY,
        origin TEXT NOT NULL,
        time REAL NOT NULL,
        discarded INTEGER NOT NULL DEFAULT 0,
        data BLOB NOT NULL
    );
    """
}
