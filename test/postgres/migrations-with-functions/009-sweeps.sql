-- Work on many messages that is done a chunk at a time. It is finished up to the position `past`, and ends at `up_to`.
-- Only a transaction that holds a queue's lock alone changes that queue's sweeps.
CREATE TABLE sweeps (
  queue int,
  serial int,
  op text NOT NULL,
  parent text COLLATE "C",
  since float8,
  past bigint NOT NULL,
  up_to bigint NOT NULL,
  PRIMARY KEY (queue, serial)
) WITH (fillfactor = 20);

-- A message's size was that of its body and first meta alone. The sweep that corrects this belongs to no queue.
INSERT INTO sweeps SELECT -1, 1, 'measure', NULL, NULL, 0, position FROM messages ORDER BY position DESC LIMIT 1;

-- Does a sweep's next chunk, but for the `planned` messages. Gives how far it got, or null at its end.
CREATE FUNCTION sweep_chunk(s sweeps, planned bigint[], OUT reached bigint, OUT lanes text[]) LANGUAGE plpgsql AS $$
DECLARE
  chunk CONSTANT int := 1000;
  positions bigint[];
BEGIN
  IF s.op = 'measure' THEN
    positions := ARRAY(SELECT position FROM messages WHERE position > s.past AND position <= s.up_to ORDER BY position LIMIT chunk);
  ELSE
    positions := ARRAY(SELECT position FROM messages
      WHERE queue = s.queue AND state = CASE s.op WHEN 'hasten' THEN 3 ELSE 0 END AND (s.op = 'hasten' OR parent = s.parent)
        AND position + 0 > s.past AND position + 0 <= s.up_to ORDER BY position + 0 LIMIT chunk);
  END IF;
  reached := positions[chunk];
  positions := ARRAY(SELECT p FROM unnest(positions) p WHERE p NOT IN (SELECT unnest(planned)));
  IF positions = '{}' THEN RETURN; END IF;
  IF s.op = 'measure' THEN PERFORM measure(positions);
  ELSIF s.op = 'discard' THEN DELETE FROM messages WHERE position = ANY (positions);
  ELSIF s.op = 'hasten' THEN
    UPDATE messages SET due = coalesce(not_before, 1)
    WHERE position = ANY (positions) AND changed_at >= s.since AND due > coalesce(not_before, 1);
  ELSE
    WITH released AS (
      UPDATE messages SET state = CASE WHEN lane IS NULL THEN 2 ELSE 1 END WHERE position = ANY (positions)
      RETURNING lane_member(queue, lane, state) AS name
    ) SELECT array_agg(DISTINCT name) INTO lanes FROM released WHERE name IS NOT NULL;
  END IF;
END $$;

-- Applies an operation to the messages that there are. What does not fit one chunk is noted for later.
CREATE FUNCTION begin_sweep(s sweeps, planned bigint[], OUT lanes text[]) LANGUAGE plpgsql AS $$
DECLARE
  ahead sweeps;
BEGIN
  s.past := 0;
  s.up_to := (SELECT last_value FROM last_position);
  -- Sweeps of the same messages take turns.
  SELECT * INTO ahead FROM sweeps WHERE queue = s.queue AND parent IS NOT DISTINCT FROM s.parent ORDER BY serial DESC LIMIT 1;
  IF NOT FOUND THEN
    SELECT * INTO s.past, lanes FROM sweep_chunk(s, planned);
    IF s.past IS NULL THEN RETURN; END IF;
  ELSIF ahead.op = 'hasten' AND ahead.past = 0 THEN
    -- A destination that comes and goes would add them faster than they end.
    s.since := least(s.since, ahead.since);
    DELETE FROM sweeps WHERE queue = s.queue AND serial = ahead.serial;
  END IF;
  s.serial := coalesce((SELECT max(serial) FROM sweeps WHERE queue = s.queue), 0) + 1;
  INSERT INTO sweeps SELECT s.*;
END $$;

-- Does the next chunk of a queue's first sweep.
CREATE FUNCTION advance_sweep(of_queue int, OUT lanes text[]) LANGUAGE plpgsql AS $$
DECLARE
  s sweeps;
BEGIN
  SELECT * INTO s FROM sweeps WHERE queue = of_queue ORDER BY serial LIMIT 1;
  IF NOT FOUND THEN RETURN; END IF;
  SELECT * INTO s.past, lanes FROM sweep_chunk(s, '{}');
  IF s.past IS NULL THEN DELETE FROM sweeps WHERE queue = s.queue AND serial = s.serial;
  ELSE UPDATE sweeps SET past = s.past WHERE queue = s.queue AND serial = s.serial;
  END IF;
END $$;

-- A port that is paused or gone makes no demand, which is what otherwise carries its sweeps on. Gives whether there was one.
CREATE FUNCTION advance_any_sweep() RETURNS boolean LANGUAGE plpgsql AS $$
DECLARE
  chosen int := (SELECT max(queue) FROM sweeps);
BEGIN
  IF chosen IS NULL THEN RETURN false; END IF;
  IF chosen < 0 THEN PERFORM pg_advisory_xact_lock(lock_class(), store_lock());
  ELSE PERFORM pg_advisory_xact_lock_shared(lock_class(), store_lock()), pg_advisory_xact_lock(lock_class(), chosen);
  END IF;
  PERFORM advance_lanes(advance_sweep(chosen));
  RETURN true;
END $$;

-- Writes the changes of a plan (see plan.ts) to messages that were there before it. Gives the lanes that it opened.
CREATE OR REPLACE FUNCTION change_messages(plan jsonb, metas bytea[]) RETURNS text[] LANGUAGE plpgsql AS $$
DECLARE
  sweep sweeps;
  planned bigint[];
  lanes text[] := '{}';
  changed bigint;
BEGIN
  IF plan ? 'sweeps' THEN
    planned := ARRAY(SELECT jsonb_array_elements(plan -> 'planned')::bigint);
    FOR sweep IN SELECT * FROM jsonb_populate_recordset(NULL::sweeps, plan -> 'sweeps') LOOP
      lanes := lanes || begin_sweep(sweep, planned);
    END LOOP;
  END IF;
  IF plan ? 'deletes' THEN
    DELETE FROM messages m USING jsonb_to_recordset(plan -> 'deletes') AS d (position bigint, version xid)
    WHERE m.position = ANY (ARRAY[d.position]) AND m.xmin = d.version;
    GET DIAGNOSTICS changed = ROW_COUNT;
    IF changed < jsonb_array_length(plan -> 'deletes') THEN RAISE serialization_failure; END IF;
  END IF;
  IF plan ? 'updates' THEN
    UPDATE messages m SET queue = u.queue, state = u.state, lane = u.lane, lock = u.lock, due = u.due,
      not_before = u.not_before, changed_at = u.changed_at, attempts = u.attempts, crashes = u.crashes,
      meta = coalesce(u.meta, m.meta), reason = CASE WHEN u.judged THEN u.reason ELSE m.reason END,
      failure = CASE WHEN u.judged THEN u.failure ELSE m.failure END,
      report = CASE WHEN u.judged THEN u.report ELSE m.report END,
      size = m.size + 2 * coalesce(octet_length(u.meta) - octet_length(m.meta), 0)
        + CASE WHEN u.judged THEN coalesce(octet_length(u.failure), 0) - coalesce(octet_length(m.failure), 0) ELSE 0 END
    FROM ROWS FROM (
      jsonb_to_recordset(plan -> 'updates') AS (position bigint, version xid, queue int, state int, lane text, lock text,
        due float8, not_before float8, changed_at float8, attempts int, crashes int, judged boolean, reason text,
        failure text, report text),
      unnest(metas)
    ) u (position, version, queue, state, lane, lock, due, not_before, changed_at, attempts, crashes, judged, reason,
      failure, report, meta)
    WHERE m.position = ANY (ARRAY[u.position]) AND m.xmin = u.version;
    GET DIAGNOSTICS changed = ROW_COUNT;
    IF changed < jsonb_array_length(plan -> 'updates') THEN RAISE serialization_failure; END IF;
  END IF;
  RETURN lanes;
END $$;

-- One batch. It commits before it answers, so no lock is ever held while the server waits for an instance.
-- It fails with serialization_failure if something that the plan went by has changed since it was read.
CREATE OR REPLACE PROCEDURE write_batch(me uuid, serial_number bigint, plan jsonb, new_metas bytea[], new_bodies bytea[],
  changed_metas bytea[], signal_data bytea[], INOUT result json) LANGUAGE plpgsql AS $$
DECLARE
  now float8 := plan -> 'now';
  demands demand[] := ARRAY(SELECT jsonb_populate_recordset(NULL::demand, plan -> 'demands'));
  with_locks boolean := plan -> 'withLocks';
  d demand;
  wanted record;
  lanes text[];
  clear int[] := '{}';
  base bigint;
  arrival bigint;
  supply record;
  supplies jsonb := '[]';
  taken bigint[] := '{}';
  unlocked int[] := '{}';
  version text;
  sweeping int[];
  releasing int[];
BEGIN
  PERFORM lock_instance(me), pg_advisory_xact_lock_shared(lock_class(), store_lock());
  PERFORM FROM instances WHERE id = me AND fenced < serial_number AND retired_at IS NULL;
  IF NOT FOUND THEN RAISE 'this instance''s work has been taken over' USING ERRCODE = 'ESB01'; END IF;

  FOREACH d IN ARRAY demands LOOP with_locks := with_locks OR has_locks(d.queue); END LOOP;
  sweeping := ARRAY(SELECT queue FROM sweeps);
  FOR wanted IN SELECT * FROM jsonb_to_recordset(plan -> 'queues') AS (queue int, alone boolean) LOOP
    IF wanted.alone OR wanted.queue = ANY (sweeping) THEN PERFORM pg_advisory_xact_lock(lock_class(), wanted.queue);
    ELSE PERFORM pg_advisory_xact_lock_shared(lock_class(), wanted.queue);
    END IF;
  END LOOP;
  IF with_locks THEN PERFORM pg_advisory_xact_lock(lock_class(), -1); END IF;
  IF plan ? 'records' THEN
    FOR wanted IN SELECT DISTINCT -1000 - (hashtext(space) & 63) AS key
      FROM jsonb_to_recordset(plan -> 'records') AS (space text) ORDER BY 1 DESC
    LOOP PERFORM pg_advisory_xact_lock(lock_class(), wanted.key); END LOOP;
  END IF;

  lanes := change_messages(plan, changed_metas);
  FOREACH d IN ARRAY demands LOOP
    IF d.queue = ANY (sweeping) THEN lanes := lanes || advance_sweep(d.queue); END IF;
  END LOOP;
  SELECT coalesce(array_agg(queue), '{}'), array_agg(queue) FILTER (WHERE op = 'release') INTO sweeping, releasing FROM sweeps;
  IF plan ? 'inserts' THEN
    FOREACH d IN ARRAY demands LOOP
      CONTINUE WHEN d.direct = 0 OR d.queue = ANY (sweeping);
      PERFORM FROM messages WHERE queue = d.queue AND state = 2 ORDER BY position + 0 LIMIT 1;
      IF NOT FOUND AND coalesce(first_due(d.queue, -1) > now, true) THEN clear := clear || d.queue; END IF;
    END LOOP;
    SELECT * INTO base, arrival FROM add_messages(me, plan, new_metas, new_bodies, clear);
  END IF;
  PERFORM add_details(plan, base);
  IF plan ? 'lanes' THEN lanes := lanes || ARRAY(SELECT jsonb_array_elements_text(plan -> 'lanes')); END IF;
  IF lanes <> '{}' THEN PERFORM advance_lanes(lanes); END IF;

  FOREACH d IN ARRAY demands LOOP
    IF d.queue = ANY (clear) THEN
      d.limit := d.limit - d.direct;
      d.bytes := d.bytes - d."directBytes";
      d.room := d.room - d."directBytes";
    END IF;
    IF d.queue = ANY (releasing) THEN d.limit := 0; END IF;
    supply := claim(me, d, now, with_locks);
    taken := taken || supply.taken;
    -- A queue with an unfinished sweep is never drained, so that its port asks again until the sweep has ended.
    supplies := supplies || jsonb_build_object('taken', supply.taken, 'drained', supply.drained AND d.queue <> ALL (sweeping),
      'nextSize', supply.next_size, 'nextDue', first_due(d.queue, now));
  END LOOP;
  IF plan ? 'released' THEN
    unlocked := ARRAY(SELECT DISTINCT queue FROM messages
      WHERE lock_wanted(lock, state) = ANY (ARRAY(SELECT jsonb_array_elements_text(plan -> 'released'))));
  END IF;
  IF plan ? 'topics' THEN
    -- A signal without data says that something must be read again, which also holds for an instance that comes back.
    INSERT INTO signals (recipient, topic, data)
    SELECT i.id, s.topic, s.data
    FROM ROWS FROM (jsonb_array_elements_text(plan -> 'topics'), unnest(signal_data)) WITH ORDINALITY s (topic, data, n), instances i
    WHERE i.id <> me AND (i.retired_at IS NULL OR s.data = '') ORDER BY s.n;
  END IF;

  -- A batch that wrote nothing needs no sync.
  version := pg_current_xact_id_if_assigned()::xid;
  IF version IS NOT NULL THEN UPDATE instances SET committed = serial_number WHERE id = me; END IF;
  COMMIT;

  result := json_build_object('supplies', supplies, 'unlocked', unlocked, 'clear', clear, 'base', base, 'arrival', arrival,
    'version', version, 'alone', NOT EXISTS (SELECT FROM leases WHERE id <> me),
    'claimed', (SELECT json_agg(l) FROM loaded l WHERE position = ANY (taken)));
END $$;
