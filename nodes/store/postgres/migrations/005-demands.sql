ALTER TYPE demand ADD ATTRIBUTE "newestFirst" boolean, ADD ATTRIBUTE room float8;

DROP FUNCTION claim;

-- Claims for one demand. Messages with a lock key are taken only by a transaction that holds their advisory lock.
CREATE FUNCTION claim(me uuid, d demand, now float8, with_locks boolean, OUT taken bigint[], OUT drained boolean, OUT next_size int)
LANGUAGE plpgsql AS $$
DECLARE
  fresh boolean;
  candidates refcursor;
  candidate record;
  picked bigint[];
  locks text[];
  passed_over boolean;
BEGIN
  taken := '{}';
  drained := true;
  IF d.exclusive AND EXISTS (SELECT FROM messages WHERE queue = d.queue AND state = 4 AND owner <> me) THEN RETURN; END IF;
  FOREACH fresh IN ARRAY ARRAY[d."freshFirst", NOT d."freshFirst"] LOOP
    WHILE d.limit > 0 AND d.bytes > 0 LOOP
      IF fresh AND d."newestFirst" THEN
        OPEN candidates FOR SELECT position, lock, body_size FROM messages m WHERE queue = d.queue AND state = 2
          AND (lock IS NULL OR with_locks AND (SELECT 1 FROM messages o WHERE lock_held(o.lock, o.state) = m.lock) IS NULL)
          ORDER BY position + 0 DESC LIMIT d.limit FOR UPDATE SKIP LOCKED;
      ELSIF fresh THEN
        OPEN candidates FOR SELECT position, lock, body_size FROM messages m WHERE queue = d.queue AND state = 2
          AND (lock IS NULL OR with_locks AND (SELECT 1 FROM messages o WHERE lock_held(o.lock, o.state) = m.lock) IS NULL)
          ORDER BY position + 0 LIMIT d.limit FOR UPDATE SKIP LOCKED;
      ELSE
        OPEN candidates FOR SELECT position, lock, body_size FROM messages m
          WHERE queue * 1 = d.queue AND state * 1 = 3 AND due <= now
          AND (lock IS NULL OR with_locks AND (SELECT 1 FROM messages o WHERE lock_held(o.lock, o.state) = m.lock) IS NULL)
          ORDER BY due, position LIMIT d.limit FOR UPDATE SKIP LOCKED;
      END IF;
      picked := '{}';
      locks := '{}';
      passed_over := false;
      WHILE d.bytes > 0 LOOP
        FETCH candidates INTO candidate;
        EXIT WHEN NOT FOUND;
        IF candidate.lock = ANY (locks) THEN passed_over := true; CONTINUE; END IF;
        -- A null room is no limit.
        IF candidate.body_size > d.room THEN next_size := candidate.body_size; d.bytes := 0; EXIT; END IF;
        d.room := d.room - candidate.body_size;
        IF candidate.lock IS NOT NULL THEN locks := locks || candidate.lock; END IF;
        picked := picked || candidate.position;
        d.bytes := d.bytes - candidate.body_size;
      END LOOP;
      CLOSE candidates;
      EXIT WHEN picked = '{}';
      UPDATE messages SET state = 4, claim = claim + 1, owner = me WHERE position = ANY (picked);
      taken := taken || picked;
      d.limit := d.limit - cardinality(picked);
      EXIT WHEN NOT passed_over;
    END LOOP;
  END LOOP;
  drained := d.limit > 0 AND d.bytes > 0 AND (with_locks OR NOT has_locks(d.queue));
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
      d.room := d.room - d."directBytes";
    END IF;
    supply := claim(me, d, now, with_locks);
    taken := taken || supply.taken;
    supplies := supplies || jsonb_build_object('taken', supply.taken, 'drained', supply.drained,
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
