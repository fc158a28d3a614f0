/**
 * The stored format. A database's version is the number of these migrations that it has had: add, never edit.
 * Effect's `Migrator` counts in a table of its own, but a released keelson knows a newer format only by `journal.format`.
 */

/**
 * Format 1 kept a removed session's title in its tombstone, which is its only commit. It is edited as text, because
 * PostgreSQL's JSON functions refuse an escaped NUL or half a surrogate pair.
 */
export const blankDeletedTitles = `UPDATE keelson.commits
  SET events = regexp_replace(events, $$"title":"(?:[^"\\\\]|\\\\.)*"$$, '"title":""')
  WHERE session IN (SELECT id FROM keelson.sessions WHERE head IS NULL)`

/** The oldest format whose tables today's reads understand, so that one who only looks need not migrate it. */
export const oldestReadable = 1

export const migrations: ReadonlyArray<ReadonlyArray<string>> = [
  [
    // Its one row is the lock that writers take turns on, so positions have no gaps and appear in order.
    "CREATE TABLE keelson.journal (id text NOT NULL, format integer NOT NULL, position bigint NOT NULL)",
    "INSERT INTO keelson.journal VALUES (left(replace(gen_random_uuid()::text, '-', ''), 16), 0, 0)",

    // A removed session keeps its row, with no head, so that its id is never used again.
    `CREATE TABLE keelson.sessions (
      id text COLLATE "C" PRIMARY KEY,
      seq integer NOT NULL,
      active boolean NOT NULL,
      updated float8,
      directory text COLLATE "C",
      parent text COLLATE "C",
      title text COLLATE "C",
      head text
    )`,
    "CREATE INDEX sessions_by_time ON keelson.sessions (updated, id)",
    // A whole path may be too long for an index.
    "CREATE INDEX sessions_by_directory ON keelson.sessions (left(directory, 256), updated, id)",
    "CREATE INDEX sessions_by_parent ON keelson.sessions (parent, updated, id) WHERE parent IS NOT NULL",
    "CREATE INDEX sessions_active ON keelson.sessions (updated, id) WHERE active",

    `CREATE TABLE keelson.commits (
      position bigint PRIMARY KEY,
      session text COLLATE "C" NOT NULL,
      seq integer NOT NULL,
      at float8 NOT NULL,
      events text NOT NULL,
      UNIQUE (session, seq)
    )`,

    `CREATE TABLE keelson.inputs (id text COLLATE "C" PRIMARY KEY, session text COLLATE "C" NOT NULL, seq integer NOT NULL)`,
    "CREATE INDEX inputs_by_session ON keelson.inputs (session)",

    `CREATE TABLE keelson.owners (
      name text PRIMARY KEY,
      key integer GENERATED ALWAYS AS IDENTITY (CYCLE),
      locked timestamptz NOT NULL,
      seen timestamptz NOT NULL
    )`,

    // Gives each write's position, or -1 for a conflict on seq, or -2 for one on an input. No head means removal.
    `CREATE FUNCTION keelson.write(batch json, writer text) RETURNS SETOF float8 LANGUAGE plpgsql
    SET enable_seqscan = off SET jit = off AS $$
    DECLARE
      w record;
      old record;
      first bigint;
      latest bigint;
    BEGIN
      SELECT j.position, j.position INTO STRICT first, latest FROM keelson.journal j FOR UPDATE;
      FOR w IN SELECT * FROM json_to_recordset(batch) AS (
        id text, seq float8, at float8, events text, inputs text[], doubted boolean,
        active boolean, updated float8, directory text, parent text, title text, head text
      ) LOOP
        SELECT s.seq, s.head IS NULL AS removed INTO old FROM keelson.sessions s WHERE s.id = w.id;
        IF old.removed OR w.seq <> coalesce(old.seq, 0) + 1 THEN
          RETURN NEXT coalesce((
            SELECT c.position FROM keelson.commits c
            WHERE w.doubted AND c.session = w.id AND c.seq = old.seq AND c.seq = w.seq AND c.events = w.events
          ), -1);
          CONTINUE;
        END IF;
        IF cardinality(w.inputs) > 0 THEN
          IF cardinality(w.inputs) > (SELECT count(DISTINCT i) FROM unnest(w.inputs) i)
            OR EXISTS (SELECT FROM keelson.inputs i WHERE i.id = ANY (w.inputs)) THEN
            RETURN NEXT -2;
            CONTINUE;
          END IF;
          INSERT INTO keelson.inputs SELECT unnest(w.inputs), w.id, w.seq;
        END IF;
        IF w.head IS NULL THEN
          DELETE FROM keelson.commits WHERE session = w.id;
          DELETE FROM keelson.inputs WHERE session = w.id;
        END IF;
        INSERT INTO keelson.sessions VALUES (w.id, w.seq, w.active, w.updated, w.directory, w.parent, w.title, w.head)
        ON CONFLICT (id) DO UPDATE SET seq = w.seq, active = w.active, updated = w.updated, directory = w.directory,
          parent = w.parent, title = w.title, head = w.head;
        latest := latest + 1;
        INSERT INTO keelson.commits VALUES (latest, w.id, w.seq, w.at, w.events);
        RETURN NEXT latest;
      END LOOP;
      IF latest > first THEN
        UPDATE keelson.journal SET position = latest;
        PERFORM pg_notify('keelson', writer);
      END IF;
    END $$`,
  ],
  [blankDeletedTitles],
]
