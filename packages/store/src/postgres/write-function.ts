import { migratedMeanwhile } from "../older-processes.js"
import { noOthersListen } from "./listeners.js"

/**
 * The function that stores a batch. It holds no data, so every migration ends by replacing it with this one.
 * It gives each write's position, or -1 for a conflict on seq, or -2 for one on an input. No head means removal.
 * A batch holds one write of a session at most. Its rows go to each table together, since every statement prepares
 * all of its table's indexes anew.
 * The events and the heads come apart from the rest, a line for each write, so that their JSON is not escaped and parsed.
 * If anyone else listens, each commit is announced with its headline, or with its writer alone if that is too long.
 * It refuses a writer of another format, since a process checks the format only as it opens the database.
 */
export const writeFunction = `CREATE OR REPLACE FUNCTION keelson.write(
  batch json, event_lines text, head_lines text, writer text, writer_format integer, first_listener boolean
)
RETURNS SETOF float8 LANGUAGE plpgsql SET enable_seqscan = off SET jit = off
SET plan_cache_mode = force_generic_plan AS $$
DECLARE
  w record;
  old record;
  first bigint;
  latest bigint;
  headline text;
  stored_format integer;
  unheard boolean;
  event_texts text[] := string_to_array(event_lines COLLATE "C", chr(10));
  head_texts text[] := string_to_array(head_lines COLLATE "C", chr(10), '');
  heads keelson.sessions[];
  commits keelson.commits[];
  bills keelson.usage[];
BEGIN
  SELECT j.position, j.position, j.format INTO STRICT first, latest, stored_format FROM keelson.journal j FOR UPDATE;
  IF stored_format <> writer_format THEN
    RAISE '${migratedMeanwhile}';
  END IF;
  unheard := CASE WHEN first_listener THEN ${noOthersListen} ELSE false END;
  FOR w IN SELECT r.*, event_texts[r.ordinality] AS events, head_texts[r.ordinality] AS head FROM ROWS FROM (json_to_recordset(batch) AS (
    id text, seq float8, at float8, inputs text[], doubted boolean, digests text[], pictures text[],
    active boolean, updated float8, directory text, parent text, title text,
    tenant text, asleep boolean, asking boolean, asks integer, wake float8, owner text, payer text, tokens float8, cost float8,
    members text, stalled integer, username text, day integer, model text
  )) WITH ORDINALITY r LOOP
    SELECT s.seq, s.tenant, s.members, s.head IS NULL AS removed INTO old FROM keelson.sessions s WHERE s.id = w.id;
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
    heads := array_append(heads, (w.id, w.seq, w.active, w.updated, w.directory, w.parent, w.title, w.head,
      w.tenant, w.asleep IS TRUE, w.asking IS TRUE, w.wake, w.owner, w.members, coalesce(w.asks, 0),
      coalesce(w.stalled, 0))::keelson.sessions);
    IF w.members IS DISTINCT FROM old.members THEN
      DELETE FROM keelson.members m
      WHERE m.session = w.id AND m.member = ANY (ARRAY(SELECT json_array_elements_text(old.members::json)));
      INSERT INTO keelson.members SELECT json_array_elements_text(w.members::json), w.id;
    END IF;
    IF w.head IS NULL THEN
      DELETE FROM keelson.commits WHERE session = w.id;
      DELETE FROM keelson.inputs WHERE session = w.id;
      -- Only when the session's row is locked can no snapshot still be on its way.
      PERFORM FROM keelson.sessions s WHERE s.id = w.id FOR UPDATE;
      DELETE FROM keelson.snapshots WHERE session = w.id;
      WITH used AS (DELETE FROM keelson.picture_uses WHERE session = w.id RETURNING digest)
      DELETE FROM keelson.pictures p USING used WHERE p.digest = used.digest
        AND NOT EXISTS (SELECT FROM keelson.picture_uses u WHERE u.digest = p.digest AND u.session <> w.id);
    END IF;
    IF w.digests IS NOT NULL THEN
      -- A stored picture differs only if it is damaged.
      INSERT INTO keelson.pictures AS p SELECT * FROM unnest(w.digests, w.pictures) ON CONFLICT (digest) DO UPDATE
      SET text = excluded.text WHERE p.text <> excluded.text;
      INSERT INTO keelson.picture_uses SELECT w.id, unnest(w.digests) ON CONFLICT DO NOTHING;
    END IF;
    IF w.payer IS NOT NULL THEN
      bills := array_append(bills, (w.payer, w.tokens, w.cost, w.username, w.day, w.model)::keelson.usage);
    END IF;
    latest := latest + 1;
    commits := array_append(commits, (latest, w.id, w.seq, w.at, w.events)::keelson.commits);
    RETURN NEXT latest;
    CONTINUE WHEN unheard;
    headline := json_build_array(writer, latest, w.id, w.seq, coalesce(w.tenant, old.tenant));
    PERFORM pg_notify('keelson', CASE WHEN octet_length(headline) < 8000 THEN headline ELSE json_build_array(writer)::text END);
  END LOOP;
  IF latest > first THEN
    INSERT INTO keelson.sessions SELECT * FROM unnest(heads)
    ON CONFLICT (id) DO UPDATE SET seq = excluded.seq, active = excluded.active, updated = excluded.updated,
      directory = excluded.directory, parent = excluded.parent, title = excluded.title, head = excluded.head,
      tenant = excluded.tenant, asleep = excluded.asleep, asking = excluded.asking, asks = excluded.asks,
      wake = excluded.wake, owner = excluded.owner, members = excluded.members, stalled = excluded.stalled;
    INSERT INTO keelson.commits SELECT * FROM unnest(commits);
    UPDATE keelson.journal SET position = latest;
  END IF;
  IF bills IS NOT NULL THEN
    INSERT INTO keelson.usage AS u SELECT b.tenant, sum(b.tokens), sum(b.cost), b.username, b.day, b.model
    FROM unnest(bills) b GROUP BY b.tenant, b.username, b.day, b.model
    ON CONFLICT (tenant, username, day, model)
    DO UPDATE SET tokens = u.tokens + excluded.tokens, cost = u.cost + excluded.cost;
  END IF;
END $$`
