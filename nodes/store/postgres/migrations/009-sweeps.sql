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
