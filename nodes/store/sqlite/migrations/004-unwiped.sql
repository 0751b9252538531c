-- While this has a row, free pages may hold what was removed, as they do in a file of release 0.1.0. See compaction.ts.
CREATE TABLE unwiped (zeros BLOB);
INSERT INTO unwiped SELECT NULL FROM pragma_auto_vacuum WHERE auto_vacuum = 0;
