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
