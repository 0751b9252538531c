-- state: 0 staged, 1 held in its lane, 2 queued, 3 retrying, 4 active, 5 suspended, 6 done, 7 failed, 8 terminated.
-- Times are epoch milliseconds by the database's clock; created_at never decreases with position.
CREATE TABLE messages (
  position bigint PRIMARY KEY,
  due float8 NOT NULL,
  created_at float8 NOT NULL,
  changed_at float8 NOT NULL,
  not_before float8,
  queue int NOT NULL,
  state int NOT NULL,
  priority int NOT NULL,
  claim int NOT NULL,
  attempts int NOT NULL,
  crashes int NOT NULL,
  size int NOT NULL,
  body_size int NOT NULL,
  owner uuid, -- the instance that claimed it last
  id text COLLATE "C" NOT NULL,
  trace text COLLATE "C", -- null for the first message of a trace, whose id it is
  parent text COLLATE "C",
  lane text COLLATE "C",
  lock text COLLATE "C",
  reason text COLLATE "C",
  report text COLLATE "C", -- the id of its routing failure report
  failure text,
  meta bytea NOT NULL
) WITH (autovacuum_vacuum_scale_factor = 0.01, autovacuum_vacuum_cost_delay = 0);

-- A queue's statistics are always out of date, so the choice of index is not left to them: each index has an
-- expression of its own, and a query that uses the expression has no other index to choose.
CREATE FUNCTION lane_head(queue int, lane text, state int) RETURNS text IMMUTABLE LANGUAGE sql
  AS $$ SELECT CASE WHEN state BETWEEN 2 AND 4 THEN queue::text || ' ' || lane END $$;
CREATE FUNCTION lane_member(queue int, lane text, state int) RETURNS text IMMUTABLE LANGUAGE sql
  AS $$ SELECT CASE WHEN state BETWEEN 1 AND 5 THEN queue::text || ' ' || lane END $$;
CREATE FUNCTION lock_held(lock text, state int) RETURNS text IMMUTABLE LANGUAGE sql
  AS $$ SELECT CASE WHEN state = 4 THEN lock END $$;
CREATE FUNCTION lock_wanted(lock text, state int) RETURNS text IMMUTABLE LANGUAGE sql
  AS $$ SELECT CASE WHEN state IN (2, 3) THEN lock END $$;
CREATE FUNCTION queue_with_locks(queue int, lock text, state int) RETURNS int IMMUTABLE LANGUAGE sql
  AS $$ SELECT CASE WHEN state <= 3 AND lock IS NOT NULL THEN queue END $$;

CREATE UNIQUE INDEX by_id ON messages (id);
CREATE INDEX by_state ON messages (queue, state, (position + 0));
CREATE INDEX by_reason ON messages ((queue + 0), (state + 0), reason, (position * 1)) WHERE reason IS NOT NULL;
CREATE INDEX by_trace ON messages (trace, (position - 0)) WHERE trace IS NOT NULL;
CREATE INDEX by_due ON messages ((queue * 1), due, position) WHERE state * 1 = 3;
CREATE INDEX by_finish ON messages (changed_at, position) WHERE state - 0 >= 6;
CREATE INDEX lane_heads ON messages (lane_head(queue, lane, state)) WHERE lane_head(queue, lane, state) IS NOT NULL;
CREATE INDEX lane_order ON messages (lane_member(queue, lane, state), priority DESC, position)
  WHERE lane_member(queue, lane, state) IS NOT NULL;
CREATE UNIQUE INDEX locks_held ON messages (lock_held(lock, state)) WHERE lock_held(lock, state) IS NOT NULL;
CREATE INDEX locks_wanted ON messages (lock_wanted(lock, state)) WHERE lock_wanted(lock, state) IS NOT NULL;
CREATE INDEX queues_with_locks ON messages (queue_with_locks(queue, lock, state))
  WHERE queue_with_locks(queue, lock, state) IS NOT NULL;

CREATE SEQUENCE last_position MINVALUE 0;
CREATE SEQUENCE last_arrival MINVALUE 0;

-- Apart from the rest, so that a change of state does not write the body again.
CREATE TABLE bodies (position bigint PRIMARY KEY, body bytea NOT NULL);
ALTER TABLE bodies ALTER body SET STORAGE EXTERNAL;

CREATE TABLE terms (position bigint NOT NULL, term text COLLATE "C" NOT NULL);
CREATE INDEX by_term ON terms (term, (position + 0));
CREATE INDEX terms_of_message ON terms (position);

CREATE TABLE history (position bigint, line int, entry text NOT NULL, PRIMARY KEY (position, line));

-- A count is the sum of its shares. Each connection writes a share of its own, so that none waits for another.
CREATE TABLE counts (
  share int,
  queue int,
  state int,
  reason text COLLATE "C",
  count bigint NOT NULL,
  bytes bigint NOT NULL,
  PRIMARY KEY (share, queue, state, reason)
) WITH (fillfactor = 20);

CREATE TABLE records (
  space text COLLATE "C",
  key text COLLATE "C",
  value text NOT NULL,
  expires float8,
  PRIMARY KEY (space, key)
);
CREATE INDEX by_expiry ON records (expires) WHERE expires IS NOT NULL;

-- Each instance numbers its writes. `committed` is the last one that was applied; none up to `fenced` will be.
CREATE TABLE instances (
  id uuid PRIMARY KEY,
  committed bigint NOT NULL DEFAULT 0,
  fenced bigint NOT NULL DEFAULT 0,
  retired_at timestamptz
) WITH (fillfactor = 20);

-- `steady_since`: from when on the instance has renewed without a gap.
CREATE TABLE leases (id uuid PRIMARY KEY, renewed_at timestamptz NOT NULL, steady_since timestamptz NOT NULL);

CREATE TABLE signals (
  recipient uuid,
  serial bigserial,
  topic text NOT NULL,
  data bytea NOT NULL,
  PRIMARY KEY (recipient, serial)
);

CREATE FUNCTION count_changes() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
  IF TG_OP <> 'INSERT' THEN
    INSERT INTO counts AS c
    SELECT pg_backend_pid(), queue, state, coalesce(reason, ''), -count(*), -sum(size) FROM before GROUP BY 2, 3, 4
    ON CONFLICT ON CONSTRAINT counts_pkey DO UPDATE SET count = c.count + excluded.count, bytes = c.bytes + excluded.bytes;
  END IF;
  IF TG_OP <> 'DELETE' THEN
    INSERT INTO counts AS c
    SELECT pg_backend_pid(), queue, state, coalesce(reason, ''), count(*), sum(size) FROM after GROUP BY 2, 3, 4
    ON CONFLICT ON CONSTRAINT counts_pkey DO UPDATE SET count = c.count + excluded.count, bytes = c.bytes + excluded.bytes;
  END IF;
  RETURN NULL;
END $$;

CREATE FUNCTION remove_parts() RETURNS trigger LANGUAGE plpgsql AS $$
DECLARE
  gone bigint[] := ARRAY(SELECT position FROM before);
BEGIN
  DELETE FROM bodies WHERE position = ANY (gone);
  DELETE FROM terms WHERE position = ANY (gone);
  DELETE FROM history WHERE position = ANY (gone);
  RETURN NULL;
END $$;

CREATE TRIGGER count_inserts AFTER INSERT ON messages REFERENCING NEW TABLE AS after EXECUTE FUNCTION count_changes();
CREATE TRIGGER count_updates AFTER UPDATE ON messages REFERENCING OLD TABLE AS before NEW TABLE AS after
  EXECUTE FUNCTION count_changes();
CREATE TRIGGER count_deletes AFTER DELETE ON messages REFERENCING OLD TABLE AS before EXECUTE FUNCTION count_changes();
CREATE TRIGGER remove_parts AFTER DELETE ON messages REFERENCING OLD TABLE AS before EXECUTE FUNCTION remove_parts();
