-- Release 0.1.0 stored the wall clock's times, and dated no message before an earlier one. So one message that arrived
-- while the clock was ahead put all later ones in the future. Those times are brought back, unless the store looks as
-- if it is the clock that is behind now.
CREATE TEMP TABLE repair AS
SELECT now FROM (SELECT CAST(unixepoch('subsec') * 1000 AS INTEGER) AS now),
  (SELECT created_at AS newest FROM messages ORDER BY position DESC LIMIT 1)
WHERE CASE WHEN newest > now THEN
  EXISTS (SELECT 1 FROM messages WHERE changed_at <= now AND (created_at > now OR newest > now + 86400000)) END;
UPDATE messages SET changed_at = now, due = CASE WHEN due > now THEN max(due - changed_at + now, 1) ELSE due END,
  not_before = not_before - changed_at + now
FROM repair WHERE changed_at > now;
UPDATE messages SET created_at = max(earliest, (SELECT coalesce(max(created_at), 0) FROM messages, repair WHERE created_at <= now))
FROM (SELECT position, min(changed_at) OVER (ORDER BY position DESC) AS earliest FROM repair CROSS JOIN messages WHERE created_at > now) ahead
WHERE messages.position = ahead.position;
DROP TABLE repair;
