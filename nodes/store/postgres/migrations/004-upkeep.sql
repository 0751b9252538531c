-- Puts an instance's active messages back, but for those at the positions `kept`. Gives how many.
CREATE FUNCTION put_back(whose uuid, kept bigint[], crashed boolean) RETURNS int LANGUAGE plpgsql AS $$
DECLARE
  lanes text[];
  total int;
BEGIN
  PERFORM pg_advisory_xact_lock(lock_class(), store_lock());
  WITH back AS (
    UPDATE messages SET state = CASE WHEN due > 0 AND NOT crashed THEN 3 ELSE 2 END, crashes = crashes + crashed::int
    WHERE queue = ANY (ARRAY(SELECT DISTINCT queue FROM counts WHERE state = 4)) AND state = 4 AND owner = whose
      AND position NOT IN (SELECT unnest(kept))
    RETURNING lane_member(queue, lane, state) AS name
  ) SELECT array_agg(name) FILTER (WHERE name IS NOT NULL), count(*) INTO lanes, total FROM back;
  PERFORM advance_lanes(lanes);
  RETURN total;
END $$;

CREATE FUNCTION enrol(me uuid) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
  PERFORM pg_advisory_xact_lock_shared(lock_class(), store_lock());
  INSERT INTO instances (id) VALUES (me) ON CONFLICT (id) DO UPDATE SET retired_at = NULL;
  INSERT INTO leases VALUES (me, now(), now()) ON CONFLICT (id) DO UPDATE SET renewed_at = now();
END $$;

CREATE FUNCTION leave(me uuid) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
  PERFORM lock_instance(me);
  PERFORM put_back(me, '{}', true);
  DELETE FROM leases WHERE id = me;
  DELETE FROM instances WHERE id = me;
  DELETE FROM signals WHERE recipient = me;
END $$;

-- Whether a write whose answer was lost has been applied. If not, it never will be.
CREATE FUNCTION was_committed(me uuid, serial_number bigint) RETURNS boolean LANGUAGE plpgsql AS $$
DECLARE
  applied boolean;
BEGIN
  PERFORM lock_instance(me);
  UPDATE instances SET fenced = greatest(fenced, serial_number) WHERE id = me RETURNING committed = serial_number INTO applied;
  RETURN coalesce(applied, false);
END $$;

-- Renews a lease. Only an instance that has itself got through for half a lease judges others: after the database has
-- been away, every lease looks old.
CREATE FUNCTION renew(me uuid, lease interval, OUT enrolled boolean, OUT overdue boolean) LANGUAGE plpgsql AS $$
BEGIN
  UPDATE leases SET renewed_at = now(), steady_since = CASE WHEN now() - renewed_at > lease * 0.4 THEN now() ELSE steady_since END
  WHERE id = me RETURNING now() - steady_since > lease / 2 INTO overdue;
  enrolled := FOUND;
  overdue := enrolled AND overdue AND EXISTS (SELECT FROM leases WHERE now() - renewed_at > lease);
END $$;

CREATE FUNCTION take_over(lease interval) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
  dead uuid;
BEGIN
  PERFORM pg_advisory_xact_lock(lock_class(), store_lock());
  FOR dead IN DELETE FROM leases WHERE now() - renewed_at > lease RETURNING id LOOP
    PERFORM put_back(dead, '{}', true);
    UPDATE instances SET retired_at = now() WHERE id = dead;
    DELETE FROM signals WHERE recipient = dead AND data <> '';
  END LOOP;
  DELETE FROM instances WHERE retired_at < now() - interval '30 days';
  DELETE FROM signals WHERE recipient NOT IN (SELECT id FROM instances);
END $$;

-- Removes one chunk of what is past its time. It waits for no row, and one instance prunes at a time.
CREATE FUNCTION prune(now float8, finished_before float8, max_bytes float8, OUT more boolean, OUT oldest float8, OUT next_expiry float8)
LANGUAGE plpgsql AS $$
DECLARE
  chunk CONSTANT int := 2000;
  excess float8;
  finished record;
  doomed bigint[] := '{}';
  reports text[] := '{}';
  freed bigint := 0;
  expired int;
BEGIN
  PERFORM pg_advisory_xact_lock(lock_class(), -3);
  -- The shares of connections that have ended become one.
  WITH ended AS (
    DELETE FROM counts WHERE share <> 0 AND ctid = ANY (ARRAY(
      SELECT ctid FROM counts WHERE share <> 0 AND share NOT IN (SELECT pid FROM pg_stat_get_activity(NULL)) FOR UPDATE SKIP LOCKED))
    RETURNING *
  ) INSERT INTO counts AS c SELECT 0, queue, state, reason, sum(count), sum(bytes) FROM ended GROUP BY 2, 3, 4
  ON CONFLICT ON CONSTRAINT counts_pkey DO UPDATE SET count = c.count + excluded.count, bytes = c.bytes + excluded.bytes;

  excess := coalesce((SELECT sum(bytes) FROM counts WHERE state >= 6), 0) - max_bytes;
  more := false;
  FOR finished IN SELECT position, changed_at, size FROM messages WHERE state - 0 >= 6 ORDER BY changed_at, position LOOP
    more := finished.changed_at <= finished_before OR freed < excess;
    IF NOT more OR cardinality(doomed) >= chunk OR freed >= 67108864 THEN oldest := finished.changed_at; EXIT; END IF;
    more := false;
    doomed := doomed || finished.position;
    freed := freed + finished.size;
  END LOOP;
  IF doomed <> '{}' THEN
    WITH gone AS (
      DELETE FROM messages WHERE position = ANY (ARRAY(
        SELECT position FROM messages WHERE position = ANY (doomed) AND state / 6 = 1 FOR UPDATE SKIP LOCKED))
      RETURNING report
    ) SELECT array_agg(report) INTO reports FROM gone WHERE report IS NOT NULL;
    DELETE FROM messages WHERE position = ANY (ARRAY(SELECT position FROM messages WHERE id = ANY (reports) FOR UPDATE SKIP LOCKED));
  END IF;

  DELETE FROM records WHERE ctid = ANY (ARRAY(SELECT ctid FROM records WHERE expires <= now ORDER BY expires LIMIT chunk FOR UPDATE SKIP LOCKED));
  GET DIAGNOSTICS expired = ROW_COUNT;
  more := more OR expired = chunk;
  next_expiry := (SELECT min(expires) FROM records);
END $$;
