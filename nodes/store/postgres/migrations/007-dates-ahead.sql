-- Release 0.1.0 stored the wall clock's times, and dated no message before an earlier one. So one message that arrived
-- while the clock was ahead put all later ones in the future. Those times are brought back, unless the store looks as
-- if it is the clock that is behind now.
DO $$
DECLARE
  present float8 := round(extract(epoch FROM clock_timestamp()) * 1000);
  newest float8 := (SELECT last_value FROM last_arrival);
  latest_right float8;
BEGIN
  IF newest <= present THEN RETURN; END IF;
  IF EXISTS (SELECT FROM messages WHERE changed_at <= present AND (created_at > present OR newest > present + 86400000)) THEN
    latest_right := (SELECT max(created_at) FROM messages WHERE created_at <= present);
    UPDATE messages SET changed_at = present, not_before = not_before - changed_at + present,
      due = CASE WHEN due > present THEN greatest(due - changed_at + present, 1) ELSE due END
    WHERE changed_at > present;
    UPDATE messages m SET created_at = greatest(earliest, latest_right)
    FROM (SELECT position, min(changed_at) OVER (ORDER BY position DESC) AS earliest FROM messages WHERE created_at > present) ahead
    WHERE m.position = ahead.position;
  END IF;
  PERFORM setval('last_arrival', (SELECT coalesce(max(created_at), 0)::bigint FROM messages));
END $$;
