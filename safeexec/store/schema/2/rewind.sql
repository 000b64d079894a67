-- What became of a ref, HEAD or an index entry while a line ran. snapshots/git_state.py has the kinds and values.
-- `snapshot` is the line's checkpoint, and `changed` is when the change was made, as far as git's files tell.
CREATE TABLE git_changes (
    snapshot INTEGER NOT NULL,
    kind TEXT NOT NULL,
    name TEXT NOT NULL,
    before TEXT NOT NULL,
    after TEXT NOT NULL,
    changed REAL NOT NULL
);
CREATE INDEX git_changes_by_snapshot ON git_changes (snapshot);
CREATE TRIGGER git_changes_pruned AFTER DELETE ON snapshots BEGIN
    DELETE FROM git_changes WHERE snapshot = old.n;
END;
