CREATE TABLE settings (key TEXT PRIMARY KEY, value NOT NULL);
INSERT INTO settings VALUES ('id', lower(hex(randomblob(8)))), ('revision', 0), ('done', 0);

CREATE TABLE raters (
    name TEXT PRIMARY KEY,
    answered INTEGER NOT NULL DEFAULT 0,
    excluded INTEGER NOT NULL DEFAULT 0,
    folded TEXT  -- the name, in one case and one Unicode form
);
CREATE INDEX raters_by_folded_name ON raters (folded);
-- Only digests, so that a copy of the folder opens no page.
CREATE TABLE tokens (digest TEXT PRIMARY KEY, rater TEXT NOT NULL REFERENCES raters);

CREATE TABLE items (id TEXT PRIMARY KEY, view TEXT NOT NULL, data BLOB NOT NULL);

CREATE TABLE queries (
    id INTEGER PRIMARY KEY,
    kind TEXT NOT NULL,
    items TEXT NOT NULL,  -- a JSON list of item ids
    step INTEGER NOT NULL,
    wanted INTEGER NOT NULL,  -- how many raters should answer; 0 if it cannot be shown
    shared INTEGER NOT NULL,  -- wants two raters, once there are two
    given INTEGER NOT NULL DEFAULT 0,  -- answers that stand, less those of excluded raters
    gold INTEGER NOT NULL DEFAULT 0,
    suspect INTEGER NOT NULL DEFAULT 0,
    origins TEXT  -- a JSON list: where each item came from
);
CREATE INDEX open_queries ON queries (suspect DESC, id) WHERE given < wanted;
CREATE INDEX gold_queries ON queries (id) WHERE gold;
CREATE INDEX queries_by_content ON queries (items, kind);

-- Everything that any rater ever sent. A change or an undo is one more row.
CREATE TABLE answers (
    id INTEGER PRIMARY KEY,
    key TEXT NOT NULL,  -- chosen by the sender, so that a retry is stored once
    query INTEGER NOT NULL REFERENCES queries,
    rater TEXT NOT NULL REFERENCES raters,
    answer TEXT,  -- JSON: what stands after it, or NULL for nothing
    shown TEXT NOT NULL,
    seconds REAL,
    time REAL NOT NULL,
    replaces INTEGER REFERENCES answers,  -- what stood before it, and stands again if it is undone
    UNIQUE (rater, key)
);
CREATE INDEX answers_by_query ON answers (query, rater);
CREATE TRIGGER never_changed BEFORE UPDATE ON answers BEGIN SELECT raise(ABORT, 'answers are kept'); END;
CREATE TRIGGER never_deleted BEFORE DELETE ON answers BEGIN SELECT raise(ABORT, 'answers are kept'); END;

-- The answer that stands now, for each query and rater.
CREATE TABLE labels (
    query INTEGER NOT NULL REFERENCES queries,
    rater TEXT NOT NULL REFERENCES raters,
    answer INTEGER NOT NULL REFERENCES answers,
    PRIMARY KEY (query, rater)
) WITHOUT ROWID;
CREATE INDEX labels_by_rater ON labels (rater, answer);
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

-- Every query that a rater was ever leased, or has answered.
CREATE TABLE offers (
    rater TEXT NOT NULL REFERENCES raters,
    query INTEGER NOT NULL REFERENCES queries,
    PRIMARY KEY (rater, query)
) WITHOUT ROWID;

CREATE TABLE leases (
    id INTEGER PRIMARY KEY,
    query INTEGER NOT NULL REFERENCES queries,
    rater TEXT NOT NULL REFERENCES raters,
    expires REAL NOT NULL,
    UNIQUE (query, rater)
);

CREATE TABLE demonstrations (
    id INTEGER PRIMARY KEY,
    origin TEXT NOT NULL,  -- who played it, or where it was read from
    time REAL NOT NULL,
    discarded INTEGER NOT NULL DEFAULT 0,
    data BLOB NOT NULL
);
