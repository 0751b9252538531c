-- A lease that lies in the future was last renewed before the database's clock was set back, and has run out too.
CREATE FUNCTION has_run_out(renewed_at timestamptz, lease interval) RETURNS boolean LANGUAGE sql
  AS $$ SELECT renewed_at NOT BETWEEN now() - lease AND clock_timestamp() + lease $$;

CREATE OR REPLACE FUNCTION renew(me uuid, lease interval, OUT enrolled boolean, OUT overdue boolean) LANGUAGE plpgsql AS $$
BEGIN
  UPDATE leases SET renewed_at = now(), steady_since = CASE
    WHEN now() - renewed_at > lease * 0.4 OR now() < greatest(renewed_at, steady_since) THEN now() ELSE steady_since END
  WHERE id = me RETURNING now() - steady_since > lease / 2 INTO overdue;
  enrolled := FOUND;
  overdue := enrolled AND overdue AND EXISTS (SELECT FROM leases WHERE has_run_out(renewed_at, lease));
END $$;

CREATE OR REPLACE FUNCTION take_over(lease interval) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
  dead uuid;
BEGIN
  PERFORM pg_advisory_xact_lock(lock_class(), store_lock());
  FOR dead IN DELETE FROM leases WHERE has_run_out(renewed_at, lease) RETURNING id LOOP
    PERFORM put_back(dead, '{}', true);
    UPDATE instances SET retired_at = now() WHERE id = dead;
    DELETE FROM signals WHERE recipient = dead AND data <> '';
  END LOOP;
  DELETE FROM instances WHERE retired_at < now() - interval '30 days';
  DELETE FROM signals WHERE recipient NOT IN (SELECT id FROM instances);
END $$;
