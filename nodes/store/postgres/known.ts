// What a batch must know of the store before it can be drafted.
import type { Unit } from "../operations.js";
import { recordKey, type Known } from "./draft.js";
import type { Session } from "./link.js";
import { ROW_COLUMNS, type Row } from "./rows.js";
import { toText } from "./values.js";

/** Enough for units that only add messages and settle this instance's claims. The write fails if an id is not new. */
export function withoutReading(units: Unit[], active: Map<string, Row>): Known | undefined {
  const rows = new Map<string, Row>();
  for (const { operations } of units) {
    for (const operation of operations) {
      if (operation.op === "delete" || operation.op === "discard") return undefined;
      if (operation.op === "put" && operation.expect !== undefined) return undefined;
      if (operation.op !== "update") continue;
      const row = active.get(toText(operation.id));
      if (!row || row.claim !== operation.claim) return undefined;
      rows.set(row.id, row);
    }
  }
  return { rows, records: new Map() };
}

const READ = `SELECT
  (SELECT json_agg(m) FROM (SELECT ${ROW_COLUMNS} FROM messages WHERE id = ANY ($1)) m) AS rows,
  (SELECT json_agg(json_build_array(r.space, r.key, (
     SELECT value FROM records WHERE space = r.space AND key = r.key AND coalesce(expires > $4, true))))
   FROM unnest($2::text[], $3::text[]) r (space, key)) AS records`;

interface Read {
  rows: Row[] | null;
  records: [space: string, key: string, value: string | null][] | null;
}

export async function readKnown(session: Session, units: Unit[], now: number): Promise<Known> {
  const operations = units.flatMap((unit) => unit.operations);
  const ids = operations.flatMap((operation) => ("id" in operation ? toText(operation.id) : []));
  const puts = operations.flatMap((each) => (each.op === "put" && each.expect !== undefined ? each : []));
  const values = [ids, puts.map(({ space }) => toText(space)), puts.map(({ key }) => toText(key)), now];
  const [{ rows, records }] = (await session.query<Read>(READ, values, "known")) as [Read];
  return {
    rows: new Map(rows?.map((row) => [row.id, row])),
    records: new Map(records?.map(([space, key, value]) => [recordKey(space, key), value])),
  };
}
