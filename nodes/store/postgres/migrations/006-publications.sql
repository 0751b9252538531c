-- While a publication covers a table, rows can be deleted from it only if it has a key or is identified by whole rows.
ALTER TABLE terms REPLICA IDENTITY FULL;
