-- Who has worked in which worktree.
CREATE TABLE presence (
    session TEXT NOT NULL,
    worktree TEXT NOT NULL,
    repository TEXT NOT NULL, -- git's common directory
    arrived REAL NOT NULL,
    active REAL NOT NULL, -- the end of its latest line that was not refused; 0 once its process is known to be gone
    PRIMARY KEY (session, worktree)
) WITHOUT ROWID;
CREATE INDEX presence_by_repository ON presence (repository, active);
-- A person who runs one of safeexec's verbs at a terminal is not an agent at work.
CREATE TRIGGER session_arrived AFTER INSERT ON lines
WHEN new.worktree NOT NULL AND new.repository NOT NULL AND (new.session NOT GLOB 'pid-*' OR new.kind = 'shell') BEGIN
    INSERT OR IGNORE INTO presence VALUES (new.session, new.worktree, new.repository, new.started, new.started);
END;
CREATE TRIGGER session_acted AFTER UPDATE OF ended ON lines
WHEN new.verdict NOT IN ('block', 'forbid') AND new.status IS NOT 77 BEGIN
    UPDATE presence SET active = max(active, CASE WHEN new.killed THEN new.started ELSE new.ended END)
    WHERE session = new.session;
END;

-- Files as a line left them. The next checkpoint may come only after someone else has changed them again.
CREATE TABLE writes (
    snapshot INTEGER NOT NULL, -- the line's checkpoint
    worktree TEXT NOT NULL,
    name TEXT NOT NULL,
    at REAL NOT NULL,
    oid TEXT NOT NULL, -- in the store, or "" for a deletion
    changed REAL NOT NULL -- the file's ctime, or 0 for a deletion
);
CREATE INDEX writes_by_file ON writes (worktree, name, at);
CREATE INDEX writes_by_snapshot ON writes (snapshot);
CREATE TRIGGER writes_pruned AFTER DELETE ON snapshots BEGIN
    DELETE FROM writes WHERE snapshot = old.n;
END;

-- A session's latest edit of a file in a shared worktree, as its tool announced it. It tells simultaneous edits apart.
CREATE TABLE announced_edits (
    worktree TEXT NOT NULL,
    name TEXT NOT NULL,
    session TEXT NOT NULL,
    at REAL NOT NULL,
    lines TEXT NOT NULL -- checksums of the lines that it adds or removes, with spaces between
);
CREATE INDEX announced_edits_by_file ON announced_edits (worktree, name);

CREATE TABLE claims (
    worktree TEXT NOT NULL,
    name TEXT NOT NULL, -- a file or folder; "" is the whole worktree
    session TEXT NOT NULL,
    at REAL NOT NULL,
    committed TEXT, -- HEAD's blob when a file was claimed, or ""; NULL for a folder
    idle REAL NOT NULL, -- the policy's limit, in seconds
    giver TEXT NOT NULL, -- the session that made the claim, for itself or another
    PRIMARY KEY (worktree, name)
) WITHOUT ROWID;
-- Others may have started on the files meanwhile, so a session that comes back from idleness finds its claims gone.
CREATE TRIGGER claims_lapsed BEFORE INSERT ON lines BEGIN
    DELETE FROM claims WHERE instr(new.session || '/', session || '/') = 1
    AND new.started > idle + (SELECT max(active) FROM presence WHERE instr(presence.session || '/', claims.session || '/') = 1)
    AND NOT EXISTS (SELECT 1 FROM lines INDEXED BY lines_open WHERE ended IS NULL AND lines.session = claims.session);
END;

-- What a session wrote at or under a path before this moment is no longer held.
CREATE TABLE releases (
    worktree TEXT NOT NULL,
    session TEXT NOT NULL,
    name TEXT NOT NULL,
    at REAL NOT NULL,
    PRIMARY KEY (worktree, session, name)
) WITHOUT ROWID;

CREATE TRIGGER claims_ended AFTER UPDATE OF ended ON sessions WHEN new.ended NOT NULL BEGIN
    DELETE FROM claims WHERE session = new.id;
END;
CREATE TRIGGER session_forgotten AFTER DELETE ON sessions BEGIN
    DELETE FROM presence WHERE session = old.id;
    DELETE FROM claims WHERE session = old.id;
    DELETE FROM releases WHERE session = old.id;
END;

CREATE TABLE handoffs (
    id TEXT PRIMARY KEY,
    worktree TEXT NOT NULL,
    sender TEXT NOT NULL,
    recipient TEXT,
    at REAL NOT NULL,
    note TEXT NOT NULL DEFAULT '',
    state TEXT NOT NULL -- draft (a refused edit, not sent yet), sent, applied or declined
);
CREATE TABLE handoff_files (
    handoff TEXT NOT NULL,
    name TEXT NOT NULL,
    before TEXT, -- a file in the folder `handoffs` of the state home; NULL where there is no file
    after TEXT,
    executable INTEGER -- NULL unless the patch sets the mode
);
CREATE INDEX handoff_files_by_handoff ON handoff_files (handoff);
CREATE TRIGGER handoff_dropped AFTER DELETE ON handoffs BEGIN
    DELETE FROM handoff_files WHERE handoff = old.id;
END;
