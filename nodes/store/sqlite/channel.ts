// How a batch and its result cross between the main thread and the database's: as one JSON text and one buffer that
// holds all their bytes. A structured clone costs five times as much, and copies the whole pool behind each Buffer.
import { isRecord } from "../../model/message.js";
import type { Batch, BatchResult, Claimed, Driver, Supply } from "../driver.js";
import type { Insert, Operation, Unit, Update } from "../operations.js";

export type Method = Exclude<keyof Driver, "sharedClock">;
export type Call = [method: Method, ...args: unknown[]];
export type CallResult = { value: unknown } | { error: string };

/** `rest` is what is small enough for a structured clone. */
interface Packed<Rest> {
  rest: Rest;
  json: string;
  bytes: ArrayBuffer;
}
export type PackedBatch = Packed<Omit<Batch, "units">>;
export type PackedResult = Packed<Omit<BatchResult, "supplies">>;

/** Gathers bytes, leaving their lengths to stand for them. */
class Packer {
  private readonly parts: Uint8Array[] = [];
  private size = 0;

  add(part: Uint8Array | undefined): number | null {
    if (!part) return null;
    this.parts.push(part);
    this.size += part.length;
    return part.length;
  }

  finish<Rest>(rest: Rest, values: unknown): Packed<Rest> {
    const bytes = Buffer.allocUnsafeSlow(this.size);
    let at = 0;
    for (const part of this.parts) {
      bytes.set(part, at);
      at += part.length;
    }
    return { rest, json: JSON.stringify(values), bytes: bytes.buffer };
  }
}

/** Gives the bytes back, in the order in which they were added. */
function unpacker(bytes: ArrayBuffer): (length: number | null) => Buffer {
  let at = 0;
  // A missing value stays missing, for the database to refuse.
  return (length) => (length === null ? undefined : Buffer.from(bytes, (at += length) - length, length)) as Buffer;
}

// Nearly all operations are a plain insert or a plain completion, so those two go without their field names.
type Length = number | null;
type PackedOperation =
  | [
      0,
      id: string,
      queue: number,
      trace: string,
      parent: string | null,
      terms: string[],
      Length,
      Length,
      shared: Length,
    ]
  | [1, id: string, queue: number, claim: number, attempts: number]
  | [2, Partial<Operation>, meta: Length, body: Length];

const isPlainInsert = ({ state, due, lane, priority, lock, failure }: Insert): boolean =>
  state === "queued" && (due ?? lane ?? priority ?? lock ?? failure) === undefined;

const isPlainCompletion = (update: Update): update is Update & { claim: number; attempts: number } =>
  update.state === "done" &&
  update.failure === null &&
  update.claim !== undefined &&
  update.attempts !== undefined &&
  (update.optional ?? update.due ?? update.crashes ?? update.meta ?? update.terms ?? update.history ?? update.move) ===
    undefined;

function packOperation(each: Operation, packer: Packer): PackedOperation {
  if (each.op === "signal") return [2, { op: "signal" }, null, null];
  if (each.op === "update" && isPlainCompletion(each)) return [1, each.id, each.queue, each.claim, each.attempts];
  if (each.op !== "insert" && each.op !== "update") return [2, each, null, null];
  const meta = packer.add(each.meta);
  const body = each.op === "insert" && each.parentsBodyLength === undefined ? packer.add(each.body) : null;
  if (each.op === "update" || !isPlainInsert(each)) {
    // JSON has no infinity, and its null would be taken for "at once".
    const due = each.due === Infinity ? Number.MAX_SAFE_INTEGER : each.due;
    return [2, { ...each, due, meta: undefined, body: undefined } as Partial<Operation>, meta, body];
  }
  return [
    0,
    each.id,
    each.queue,
    each.trace,
    each.parent ?? null,
    each.terms,
    meta,
    body,
    each.parentsBodyLength ?? null,
  ];
}

function unpackOperation(packed: PackedOperation, next: ReturnType<typeof unpacker>): Operation {
  if (packed[0] === 2) return Object.assign(packed[1], { meta: next(packed[2]), body: next(packed[3]) }) as Operation;
  if (packed[0] === 1) {
    const [, id, queue, claim, attempts] = packed;
    return { op: "update", id, queue, claim, state: "done", attempts, failure: null };
  }
  const [, id, queue, trace, parent, terms, meta, body, shared] = packed;
  // prettier-ignore
  return {
    op: "insert", id, queue, trace, parent: parent ?? undefined, state: "queued", terms,
    meta: next(meta), body: next(body), parentsBodyLength: shared ?? undefined,
  };
}

type PackedUnit = [incoming: number, PackedOperation[]];

export function packBatch({ units, ...rest }: Batch): PackedBatch {
  const packer = new Packer();
  const pack = (each: Operation): PackedOperation => packOperation(each, packer);
  const packed = units.map(({ incoming, operations }): PackedUnit => [incoming ? 1 : 0, operations.map(pack)]);
  return packer.finish(rest, packed);
}

export function unpackBatch({ rest, json, bytes }: PackedBatch): Batch {
  const next = unpacker(bytes);
  const unpack = (each: PackedOperation): Operation => unpackOperation(each, next);
  const unitOf = ([incoming, operations]: PackedUnit): Unit => ({
    incoming: incoming === 1,
    operations: operations.map(unpack),
  });
  return { ...rest, units: (JSON.parse(json) as PackedUnit[]).map(unitOf) };
}

/** A message that was claimed as it was inserted is only its time of arrival, since the batch has the rest. */
type PackedClaim =
  | number
  // prettier-ignore
  | [id: string, trace: string, lane: string | null, claim: number, attempts: number, crashes: number, createdAt: number,
     changedAt: number, meta: Length, body: Length];
type PackedSupply = Omit<Supply, "messages"> & { messages: PackedClaim[] };

export function packResult({ supplies, ...rest }: BatchResult): PackedResult {
  const packer = new Packer();
  const pack = ({
    id,
    trace,
    lane,
    claim,
    attempts,
    crashes,
    createdAt,
    changedAt,
    meta,
    body,
  }: Claimed): PackedClaim =>
    meta
      ? [id, trace, lane ?? null, claim, attempts, crashes, createdAt, changedAt, packer.add(meta), packer.add(body)]
      : createdAt;
  const packed = supplies.map((supply): PackedSupply => ({ ...supply, messages: supply.messages.map(pack) }));
  return packer.finish(rest, packed);
}

export function unpackResult({ rest, json, bytes }: PackedResult, batch: Batch): BatchResult {
  const next = unpacker(bytes);
  const supplies = (JSON.parse(json) as PackedSupply[]).map((supply) => {
    const inserts = typeof supply.messages[0] === "number" ? insertsInto(supply.queue, batch, rest.refusals) : [];
    const messages = supply.messages.map((packed, index): Claimed => {
      if (typeof packed === "number") {
        const { id, trace, meta, body } = inserts[index] as Insert;
        return {
          id,
          trace,
          lane: undefined,
          claim: 1,
          attempts: 0,
          crashes: 0,
          createdAt: packed,
          changedAt: batch.now,
          meta,
          body,
        };
      }
      const [id, trace, lane, claim, attempts, crashes, createdAt, changedAt, meta, body] = packed;
      return {
        id,
        trace,
        lane: lane ?? undefined,
        claim,
        attempts,
        crashes,
        createdAt,
        changedAt,
        meta: next(meta),
        body: next(body),
      };
    });
    return { ...supply, messages };
  });
  return { ...rest, supplies };
}

/** Those that are claimed as they are inserted are the first of these. */
function insertsInto(queue: number, { units }: Batch, refusals: BatchResult["refusals"]): Insert[] {
  const refused = new Set(refusals.map(([index]) => index));
  const inserts: Insert[] = [];
  units.forEach(({ operations }, index) => {
    if (refused.has(index)) return;
    for (const each of operations)
      if (each.op === "insert" && each.queue === queue && each.state === "queued") inserts.push(each);
  });
  return inserts;
}

/** A structured clone, which is how reads cross, turns each Buffer into a plain Uint8Array. */
export function withBuffers(value: unknown): unknown {
  if (value instanceof Uint8Array) return Buffer.from(value.buffer, value.byteOffset, value.length);
  if (Array.isArray(value)) return value.map(withBuffers);
  if (isRecord(value)) for (const key of ["meta", "body"]) if (key in value) value[key] = withBuffers(value[key]);
  return value;
}
