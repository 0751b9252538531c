-- Equal failures share a likeness and a line.
ALTER TABLE history ADD likeness text COLLATE "C", ADD count int NOT NULL DEFAULT 1, ADD first_at float8;

-- Makes the sizes of these messages true to what is stored for them. store/size.ts explains the sum.
CREATE FUNCTION measure(positions bigint[]) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
  UPDATE messages m SET size = measured.size FROM (
    SELECT position, 300 + 2 * octet_length(meta) + body_size + coalesce(octet_length(failure), 0)
      + (SELECT coalesce(sum(octet_length(entry)), 0) FROM history WHERE position = o.position)
      + coalesce((SELECT size FROM messages WHERE id = o.report), 0) AS size
    FROM messages o WHERE position = ANY (positions) OFFSET 0
  ) measured WHERE m.position = ANY (ARRAY[measured.position]) AND m.size <> measured.size;
END $$;

CREATE FUNCTION add_history(plan jsonb, base bigint) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
  given record;
  next_line int;
  earlier_count int;
  earlier_at float8;
  positions bigint[] := '{}';
BEGIN
  FOR given IN SELECT CASE WHEN at < 0 THEN base - at ELSE at END AS position, entry, likeness, time
    FROM jsonb_to_recordset(plan -> 'history') AS (at bigint, entry text, likeness text, time float8)
  LOOP
    next_line := coalesce((SELECT max(line) FROM history WHERE position = given.position), 0) + 1;
    DELETE FROM history WHERE position = given.position AND likeness = given.likeness
      AND line > coalesce((SELECT max(line) FROM history WHERE position = given.position AND likeness IS NULL), 0)
    RETURNING count, first_at INTO earlier_count, earlier_at;
    INSERT INTO history
    VALUES (given.position, next_line, given.entry, given.likeness, coalesce(earlier_count, 0) + 1, coalesce(earlier_at, given.time));
    IF next_line > (plan -> 'historyLimit')::int THEN
      DELETE FROM history WHERE position = given.position AND line <= (
        SELECT line FROM history WHERE position = given.position ORDER BY line DESC LIMIT 1 OFFSET (plan -> 'historyLimit')::int);
    END IF;
    positions := positions || given.position;
  END LOOP;
  PERFORM measure(positions);
END $$;

-- Terms, history and records. A negative position counts among the plan's new messages.
CREATE OR REPLACE FUNCTION add_details(plan jsonb, base bigint) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
  IF plan ? 'terms' THEN
    INSERT INTO terms SELECT CASE WHEN t.at < 0 THEN base - t.at ELSE t.at END, t.term
    FROM jsonb_to_recordset(plan -> 'terms') AS t (at bigint, term text)
    WHERE t.at < 0 OR (SELECT 1 FROM terms WHERE term = t.term AND position + 0 = t.at LIMIT 1) IS NULL;
  END IF;
  IF plan ? 'history' THEN PERFORM add_history(plan, base); END IF;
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
