-- state: 0 staged, 1 held in its lane, 2 queued, 3 retrying, 4 active, 5 suspended, 6 done, 7 failed, 8 terminated.
-- Times are epoch milliseconds; created_at never decreases with position.
CREATE TABLE messages (
  position INTEGER PRIMARY KEY,
  id TEXT NOT NULL,
  queue INTEGER NOT NULL,
  state INTEGER NOT NULL,
  trace TEXT, -- null for the first message of a trace, whose id it is
  parent TEXT,
  lane TEXT,
  priority INTEGER NOT NULL,
  lock TEXT,
  due INTEGER NOT NULL,
  claim INTEGER NOT NULL,
  attempts INTEGER NOT NULL,
  crashes INTEGER NOT NULL,
  size INTEGER NOT NULL,
  created_at INTEGER NOT NULL,
  changed_at INTEGER NOT NULL,
  reason TEXT,
  failure TEXT,
  not_before INTEGER,
  body_at INTEGER, -- the position of its body, where it shares that of the message that it came of
  meta BLOB NOT NULL
);
CREATE UNIQUE INDEX by_id ON messages (id);
CREATE INDEX by_state ON messages (queue, state);
CREATE INDEX by_trace ON messages (trace) WHERE trace IS NOT NULL;
CREATE INDEX by_body ON messages (body_at) WHERE body_at IS NOT NULL;
CREATE INDEX by_reason ON messages (queue, state, reason) WHERE reason IS NOT NULL;
CREATE INDEX by_due ON messages (queue, due) WHERE state = 3;
CREATE INDEX by_finish ON messages (changed_at) WHERE state >= 6;
CREATE INDEX lane_order ON messages (queue, lane, priority DESC) WHERE lane IS NOT NULL AND state BETWEEN 1 AND 5;
CREATE INDEX lane_heads ON messages (queue, lane) WHERE lane IS NOT NULL AND state BETWEEN 2 AND 4;
CREATE INDEX by_lock ON messages (lock, state) WHERE lock IS NOT NULL AND state BETWEEN 2 AND 4;

-- Apart from the rest, so that a change of state does not write the body again. One stays while any message has it.
CREATE TABLE bodies (position INTEGER PRIMARY KEY, body BLOB NOT NULL);

-- The bucket is position / 4096. New terms land on the few pages of the newest bucket, however large the store is.
CREATE TABLE terms (
  bucket INTEGER NOT NULL,
  term TEXT NOT NULL,
  position INTEGER NOT NULL,
  PRIMARY KEY (bucket, term, position)
) WITHOUT ROWID;

CREATE TABLE history (
  position INTEGER NOT NULL,
  line INTEGER NOT NULL,
  entry TEXT NOT NULL,
  PRIMARY KEY (position, line)
) WITHOUT ROWID;

CREATE TABLE counts (
  queue INTEGER NOT NULL,
  state INTEGER NOT NULL,
  reason TEXT NOT NULL,
  count INTEGER NOT NULL,
  bytes INTEGER NOT NULL,
  PRIMARY KEY (queue, state, reason)
) WITHOUT ROWID;

CREATE TABLE records (
  space TEXT NOT NULL,
  key TEXT NOT NULL,
  value TEXT NOT NULL,
  expires INTEGER,
  PRIMARY KEY (space, key)
) WITHOUT ROWID;
CREATE INDEX by_expiry ON records (expires) WHERE expires IS NOT NULL;
