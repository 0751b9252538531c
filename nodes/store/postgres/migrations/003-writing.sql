-- Joins are written `= ANY (ARRAY[x])`, which can only be done by looking up each x. With `=`, a plan that was made
-- while the store was small would go on reading all of it.

-- Writes the changes of a plan (see plan.ts) to messages that were there before it. Gives the lanes that it opened.
CREATE FUNCTION change_messages(plan jsonb, metas bytea[]) RETURNS text[] LANGUAGE plpgsql AS $$
DECLARE
  sweep record;
  planned bigint[];
  lanes text[] := '{}';
  changed bigint;
BEGIN
  IF plan ? 'sweeps' THEN
    planned := ARRAY(SELECT jsonb_array_elements(plan -> 'planned')::bigint);
    FOR sweep IN SELECT * FROM jsonb_to_recordset(plan -> 'sweeps') AS (op text, queue int, parent text, since float8) LOOP
      IF sweep.op = 'hasten' THEN
        UPDATE messages SET due = coalesce(not_before, 1)
        WHERE queue = sweep.queue AND state = 3 AND changed_at >= sweep.since AND due > coalesce(not_before, 1)
          AND position NOT IN (SELECT unnest(planned));
      ELSIF sweep.op = 'discard' THEN
        DELETE FROM messages
        WHERE queue = sweep.queue AND state = 0 AND parent = sweep.parent AND position NOT IN (SELECT unnest(planned));
      ELSE
        WITH released AS (
          UPDATE messages SET state = CASE WHEN lane IS NULL THEN 2 ELSE 1 END
          WHERE queue = sweep.queue AND state = 0 AND parent = sweep.parent AND position NOT IN (SELECT unnest(planned))
          RETURNING lane_member(queue, lane, state) AS name
        ) SELECT lanes || array_agg(DISTINCT name) INTO lanes FROM released WHERE name IS NOT NULL;
      END IF;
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
      report = CASE WHEN u.judged THEN u.report ELSE m.report END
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

-- Inserts a plan's new messages at the positions after `base`. Those marked direct are claimed at once in a clear queue.
CREATE FUNCTION add_messages(me uuid, plan jsonb, metas bytea[], contents bytea[], clear int[], OUT base bigint, OUT arrival bigint)
LANGUAGE plpgsql AS $$
BEGIN
  -- Held for these two lines only, so that positions and times rise together.
  PERFORM pg_advisory_lock(lock_class(), -2);
  SELECT setval('last_position', last_value + cardinality(metas)) - cardinality(metas) INTO base FROM last_position;
  SELECT setval('last_arrival', greatest(last_value, (plan -> 'now')::bigint)) INTO arrival FROM last_arrival;
  PERFORM pg_advisory_unlock(lock_class(), -2);

  INSERT INTO messages
  SELECT base + n, due, arrival, changed_at, not_before, queue, CASE WHEN direct AND queue = ANY (clear) THEN 4 ELSE state END,
    coalesce(priority, 0), CASE WHEN direct AND queue = ANY (clear) THEN 1 ELSE 0 END, attempts, crashes, size, body_size, me,
    id, trace, parent, lane, lock, reason, report, failure, meta
  FROM ROWS FROM (
    jsonb_to_recordset(plan -> 'inserts') AS (due float8, changed_at float8, not_before float8, queue int, state int,
      direct boolean, priority int, attempts int, crashes int, size int, body_size int, id text, trace text, parent text,
      lane text, lock text, reason text, report text, failure text),
    unnest(metas)
  ) WITH ORDINALITY i (due, changed_at, not_before, queue, state, direct, priority, attempts, crashes, size, body_size, id,
    trace, parent, lane, lock, reason, report, failure, meta, n);
  INSERT INTO bodies SELECT base + n, body FROM unnest(contents) WITH ORDINALITY b (body, n);
END $$;

-- Terms, history and records. A negative position counts among the plan's new messages.
CREATE FUNCTION add_details(plan jsonb, base bigint) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
  IF plan ? 'terms' THEN
    INSERT INTO terms SELECT CASE WHEN t.at < 0 THEN base - t.at ELSE t.at END, t.term
    FROM jsonb_to_recordset(plan -> 'terms') AS t (at bigint, term text)
    WHERE t.at < 0 OR (SELECT 1 FROM terms WHERE term = t.term AND position + 0 = t.at LIMIT 1) IS NULL;
  END IF;
  IF plan ? 'history' THEN
    INSERT INTO history SELECT CASE WHEN h.at < 0 THEN base - h.at ELSE h.at END,
      coalesce((SELECT max(line) FROM history WHERE position = h.at), 0) + h.line, h.entry
    FROM jsonb_to_recordset(plan -> 'history') AS h (at bigint, line int, entry text);
    DELETE FROM history old USING jsonb_to_recordset(plan -> 'history') AS h (at bigint, line int)
    WHERE h.line = 1 AND old.position = ANY (ARRAY[h.at])
      AND old.line <= (SELECT max(line) FROM history WHERE position = h.at) - (plan -> 'historyLimit')::int;
  END IF;
  IF plan ? 'records' THEN
    PERFORM FROM jsonb_to_recordset(plan -> 'records') AS r (space text, key text, read boolean, was text)
    WHERE r.read AND r.was IS DISTINCT FROM (
      SELECT value FROM records WHERE space = r.space AND key = r.key AND coalesce(expires > (plan -> 'now')::float8, true));
    IF FOUND THEN RAISE serialization_failure; END IF;
    DELETE FROM records WHERE ctid = ANY (ARRAY(
      SELECT (SELECT ctid FROM records WHERE space = r.space AND key = r.key)
      FROM jsonb_to_recordset(plan -> 'records') AS r (space text, key text, value text) WHERE r.value IS NULL));
    INSERT INTO records
    SELECT * FROM jsonb_to_recordset(plan -> 'records') AS r (space text, key text, value text, expires float8) WHERE r.value IS NOT NULL
    ON CONFLICT (space, key) DO UPDATE SET value = excluded.value, expires = excluded.expires;
  END IF;
END $$;

-- One batch. It commits before it answers, so no lock is ever held while the server waits for an instance.
-- It fails with serialization_failure if something that the plan went by has changed since it was read.
CREATE PROCEDURE write_batch(me uuid, serial_number bigint, plan jsonb, new_metas bytea[], new_bodies bytea[],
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
BEGIN
  PERFORM lock_instance(me), pg_advisory_xact_lock_shared(lock_class(), store_lock());
  PERFORM FROM instances WHERE id = me AND fenced < serial_number AND retired_at IS NULL;
  IF NOT FOUND THEN RAISE 'this instance''s work has been taken over' USING ERRCODE = 'ESB01'; END IF;

  FOREACH d IN ARRAY demands LOOP with_locks := with_locks OR has_locks(d.queue); END LOOP;
  FOR wanted IN SELECT * FROM jsonb_to_recordset(plan -> 'queues') AS (queue int, alone boolean) LOOP
    IF wanted.alone THEN PERFORM pg_advisory_xact_lock(lock_class(), wanted.queue);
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
  IF plan ? 'inserts' THEN
    FOREACH d IN ARRAY demands LOOP
      CONTINUE WHEN d.direct = 0;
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
    END IF;
    supply := claim(me, d, now, with_locks);
    taken := taken || supply.taken;
    supplies := supplies || jsonb_build_object('taken', supply.taken, 'drained', supply.drained, 'nextDue', first_due(d.queue, now));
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
