/**
 * The stored format. A database's version is the number of these migrations that it has had: add, never edit.
 * Effect's `Migrator` counts in a table of its own, but a released keelson knows a newer format only by `user_version`.
 */
import { migratedMeanwhile } from "../older-processes.js"

/** "keel", in the file's header. */
export const applicationID = 0x6b65656c

/** The oldest format whose tables today's reads understand, so that one who only looks need not migrate it. */
export const oldestReadable = 1

export const migrations: ReadonlyArray<string> = [
  `
  CREATE TABLE journal (id TEXT NOT NULL) STRICT;
  INSERT INTO journal VALUES (lower(hex(randomblob(8))));

  -- A removed session keeps its row, with no head, so that its id is never used again.
  CREATE TABLE sessions (
    key INTEGER PRIMARY KEY,
    id TEXT NOT NULL UNIQUE,
    seq INTEGER NOT NULL,
    active INTEGER NOT NULL DEFAULT 0,
    updated REAL,
    directory TEXT,
    parent TEXT,
    root INTEGER,
    title TEXT,
    head TEXT
  ) STRICT;
  CREATE INDEX sessions_by_time ON sessions (root, updated, id) WHERE root IS NOT NULL;
  CREATE INDEX sessions_by_directory ON sessions (directory, root, updated, id) WHERE directory IS NOT NULL;
  CREATE INDEX sessions_by_parent ON sessions (parent, updated, id) WHERE parent IS NOT NULL;
  CREATE INDEX sessions_active ON sessions (active) WHERE active = 1;

  -- The newest row is never deleted, so positions are not reused, without the cost of AUTOINCREMENT.
  CREATE TABLE commits (
    position INTEGER PRIMARY KEY,
    session INTEGER NOT NULL,
    seq INTEGER NOT NULL,
    at REAL NOT NULL,
    events TEXT NOT NULL
  ) STRICT;
  CREATE UNIQUE INDEX commits_by_session ON commits (session, seq);

  -- The events of very large commits.
  CREATE TABLE pieces (session TEXT NOT NULL, name TEXT NOT NULL, start INTEGER NOT NULL, text TEXT NOT NULL) STRICT;
  CREATE UNIQUE INDEX pieces_in_order ON pieces (session, name, start);

  CREATE TABLE inputs (id TEXT PRIMARY KEY, session INTEGER NOT NULL, seq INTEGER NOT NULL) STRICT, WITHOUT ROWID;
  CREATE INDEX inputs_by_session ON inputs (session);
  `,
  `
  -- Format 1 kept a removed session's title in its tombstone, which is its only commit.
  UPDATE commits SET events = json_replace(events, '$[#-1].info.title', '')
  WHERE session IN (SELECT key FROM sessions WHERE head IS NULL) AND json_valid(events);

  -- A session that has no tenant, request or timer is in none of the new indexes.
  ALTER TABLE sessions ADD COLUMN tenant TEXT;
  ALTER TABLE sessions ADD COLUMN asleep INTEGER NOT NULL DEFAULT 0;
  ALTER TABLE sessions ADD COLUMN asking INTEGER NOT NULL DEFAULT 0;
  ALTER TABLE sessions ADD COLUMN wake REAL;
  DROP INDEX sessions_active;
  CREATE INDEX sessions_active ON sessions (asleep) WHERE active = 1;
  CREATE INDEX sessions_asking ON sessions (tenant) WHERE asking = 1;
  CREATE INDEX sessions_by_wake ON sessions (wake) WHERE wake IS NOT NULL;
  CREATE INDEX sessions_by_tenant ON sessions (tenant, root, updated, id) WHERE tenant IS NOT NULL;
  CREATE INDEX sessions_active_by_tenant ON sessions (tenant, asleep) WHERE active = 1 AND tenant IS NOT NULL;

  CREATE TABLE usage (tenant TEXT PRIMARY KEY, tokens REAL NOT NULL, cost REAL NOT NULL) STRICT, WITHOUT ROWID;

  CREATE TABLE snapshots (session INTEGER PRIMARY KEY, seq INTEGER NOT NULL, data BLOB NOT NULL) STRICT;

  -- A picture is in pieces, under its digest. Each write that names it has a row here.
  CREATE TABLE picture_uses (
    session TEXT NOT NULL,
    name TEXT NOT NULL,
    digest TEXT NOT NULL,
    PRIMARY KEY (session, name, digest)
  ) STRICT, WITHOUT ROWID;
  CREATE INDEX picture_uses_by_digest ON picture_uses (digest);
  `,
  // Format 3 has kinds of event that the code of format 2 cannot read.
  `
  -- The format of the commit's writer, which older versions leave out.
  ALTER TABLE commits ADD COLUMN format INTEGER;

  -- The users who have each session. The column tells a write whether the rows must change.
  ALTER TABLE sessions ADD COLUMN members TEXT;
  CREATE TABLE members (member TEXT NOT NULL, session INTEGER NOT NULL, PRIMARY KEY (member, session)) STRICT, WITHOUT ROWID;

  -- A bit for each kind of request that waits. An older head may hold any.
  ALTER TABLE sessions ADD COLUMN asks INTEGER NOT NULL DEFAULT 0;
  UPDATE sessions SET asks = 15 WHERE asking = 1;
  CREATE INDEX sessions_with_permissions ON sessions (root, updated, id, tenant) WHERE asks & 1 <> 0;
  CREATE INDEX sessions_with_questions ON sessions (root, updated, id, tenant) WHERE asks & 2 <> 0;
  CREATE INDEX sessions_with_approvals ON sessions (root, updated, id, tenant) WHERE asks & 4 <> 0;
  CREATE INDEX sessions_with_calls ON sessions (root, updated, id, tenant) WHERE asks & 8 <> 0;

  -- Whether it has failed, and whether its queue is held.
  ALTER TABLE sessions ADD COLUMN stalled INTEGER NOT NULL DEFAULT 0;
  CREATE INDEX sessions_stalled ON sessions (root, updated, id, stalled, tenant) WHERE stalled > 0;

  ALTER TABLE usage RENAME TO totals;
  CREATE TABLE usage (
    tenant TEXT NOT NULL,
    username TEXT NOT NULL,
    day INTEGER NOT NULL,
    model TEXT NOT NULL,
    tokens REAL NOT NULL,
    cost REAL NOT NULL,
    PRIMARY KEY (tenant, username, day, model)
  ) STRICT, WITHOUT ROWID;
  INSERT INTO usage SELECT tenant, 'null', 0, '', tokens, cost FROM totals;
  DROP TABLE totals;
  `,
]

/** A process checks the format only as it opens the database, so every migration ends by replacing this trigger. */
export const refuseOlderWriters = `
  DROP TRIGGER IF EXISTS refuse_older_writers;
  CREATE TRIGGER refuse_older_writers BEFORE INSERT ON commits WHEN NEW.format IS NOT ${migrations.length}
  BEGIN SELECT RAISE(FAIL, '${migratedMeanwhile}'); END`
