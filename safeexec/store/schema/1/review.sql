-- So that reading the log costs what is read, and not what is stored.
CREATE INDEX lines_by_start ON lines (started);
CREATE INDEX lines_by_repository ON lines (repository, started);
CREATE INDEX lines_by_verdict ON lines (verdict, started) WHERE verdict != 'allow';

-- What a person has seen in a review, and wants no more of.
CREATE TABLE dismissals (
    kind TEXT NOT NULL,     -- the kind of concern
    subject TEXT NOT NULL,  -- a line's id or an intent's, or the path of an unprotected file
    at REAL NOT NULL,
    PRIMARY KEY (subject, kind)
) WITHOUT ROWID;

-- A session goes with the last of its lines.
CREATE TRIGGER line_removed AFTER DELETE ON lines BEGIN
    UPDATE sessions SET lines = lines - 1 WHERE id = old.session;
    DELETE FROM sessions WHERE id = old.session AND lines <= 0;
END;
