ALTER TYPE demand ADD ATTRIBUTE "newestFirst" boolean, ADD ATTRIBUTE room float8;

-- It gives one more value now, and a function cannot be replaced by one with another result.
DROP FUNCTION claim;
