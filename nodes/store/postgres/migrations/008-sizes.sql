-- Equal failures share a likeness and a line.
ALTER TABLE history ADD likeness text COLLATE "C", ADD count int NOT NULL DEFAULT 1, ADD first_at float8;
