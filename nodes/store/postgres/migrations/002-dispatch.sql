-- Advisory locks keep instances apart. A transaction takes all of its own before it touches a row, in falling order:
-- queues by their id, then -1 for messages with a lock key, then the spaces of records from -1000 down.
-- Above them all is the store's own, which only the takeover of an instance holds alone.
CREATE FUNCTION lock_class() RETURNS int STABLE LANGUAGE sql AS $$ SELECT 'messages'::regclass::oid::int $$;
CREATE FUNCTION store_lock() RETURNS int IMMUTABLE LANGUAGE sql AS $$ SELECT 2147483647 $$;

CREATE FUNCTION lock_instance(me uuid) RETURNS void LANGUAGE sql
  AS $$ SELECT pg_advisory_xact_lock('instances'::regclass::oid::int, hashtext(me::text)) $$;

-- Lets the right message head each lane. An active one stays the head until it is settled.
CREATE FUNCTION advance_lanes(lanes text[]) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
  UPDATE messages m SET state = change.state
  FROM (SELECT DISTINCT unnest(lanes) AS name) l
  LEFT JOIN LATERAL (SELECT position, state FROM messages WHERE lane_head(queue, lane, state) = l.name LIMIT 1) head ON true
  LEFT JOIN LATERAL (
    SELECT position, state, due FROM messages WHERE lane_member(queue, lane, state) = l.name
    ORDER BY priority DESC, position LIMIT 1
  ) first ON true
  CROSS JOIN LATERAL (
    SELECT * FROM (VALUES
      (head.position, 1),
      (CASE WHEN first.state = 1 THEN first.position END, CASE WHEN first.due > 0 THEN 3 ELSE 2 END)
    ) v (position, state)
    WHERE head.state IS DISTINCT FROM 4 AND head.position IS DISTINCT FROM first.position OFFSET 0
  ) change
  WHERE m.position = ANY (ARRAY[change.position]);
END $$;

CREATE FUNCTION first_due(of_queue int, past float8) RETURNS float8 STABLE LANGUAGE plpgsql AS $$
BEGIN
  RETURN (SELECT due FROM messages WHERE queue * 1 = of_queue AND state * 1 = 3 AND due > past ORDER BY due LIMIT 1);
END $$;

CREATE FUNCTION has_locks(of_queue int) RETURNS boolean STABLE LANGUAGE plpgsql AS $$
BEGIN
  RETURN EXISTS (SELECT FROM messages WHERE queue_with_locks(queue, lock, state) = of_queue);
END $$;

CREATE TYPE demand AS (queue int, "limit" int, bytes float8, "freshFirst" boolean, exclusive boolean, direct int, "directBytes" float8);

-- Claims for one demand. Messages with a lock key are taken only by a transaction that holds their advisory lock.
CREATE FUNCTION claim(me uuid, d demand, now float8, with_locks boolean, OUT taken bigint[], OUT drained boolean)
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
      IF fresh THEN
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

-- A message as a run needs it and as a later write goes by it. A large body is left to be read on its own.
CREATE VIEW loaded AS
SELECT position, xmin::text AS version, id, queue, state, trace, parent, lane, lock, claim, attempts, crashes, due,
  not_before, created_at, changed_at, encode(meta, 'base64') AS meta,
  CASE WHEN body_size <= 262144 THEN (SELECT encode(body, 'base64') FROM bodies b WHERE b.position = m.position) END AS body
FROM messages m;

-- Times of arrival are in order of position, so a binary search does the work of an index.
CREATE FUNCTION first_position_at(moment float8) RETURNS bigint STABLE LANGUAGE plpgsql AS $$
DECLARE
  low bigint := 0;
  high bigint := coalesce((SELECT max(position) FROM messages), 0) + 1;
  middle bigint;
BEGIN
  WHILE low < high LOOP
    middle := (low + high) / 2;
    IF (SELECT created_at FROM messages WHERE position >= middle ORDER BY position LIMIT 1) < moment THEN low := middle + 1;
    ELSE high := middle;
    END IF;
  END LOOP;
  RETURN low;
END $$;
