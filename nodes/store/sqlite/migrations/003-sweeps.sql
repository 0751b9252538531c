-- Work on many messages that is done a chunk at a time. It is finished up to the position `past`, and ends at `up_to`.
CREATE TABLE sweeps (
  queue INTEGER NOT NULL,
  serial INTEGER NOT NULL,
  op TEXT NOT NULL,
  parent TEXT,
  since INTEGER,
  past INTEGER NOT NULL,
  up_to INTEGER NOT NULL,
  PRIMARY KEY (queue, serial)
) WITHOUT ROWID;

-- A message's size was that of its body and first meta alone. The sweep that corrects this belongs to no queue.
INSERT INTO sweeps SELECT -1, 1, 'measure', NULL, NULL, 0, position FROM messages ORDER BY position DESC LIMIT 1;

-- Equal failures share a likeness and a line.
ALTER TABLE history ADD likeness TEXT;
ALTER TABLE history ADD count INTEGER NOT NULL DEFAULT 1;
ALTER TABLE history ADD first_at INTEGER;
