import { FaultError, type Reason } from "../model/failure.js";
import { MIB } from "../model/message.js";
import type { Operation, Refusal } from "../store/operations.js";
import type { Port } from "./port.js";

/** Senders that do not wait for their receipts could otherwise fill the memory while the store is slow. */
const MOST_WAITING = 256 * MIB;

/** A message from outside any run was not stored. Its sender still has it. */
export class RefusedError extends FaultError {
  constructor(
    readonly statusCode: number,
    description: string,
    reason: Reason = "flow-error",
  ) {
    super({ reason, description, final: true });
  }
}

function refusedError(port: Port, refusal: Exclude<Refusal, { kind: "conflict" }>): RefusedError {
  const cause = refusal.kind === "full" ? "the store's disk is nearly full" : refusal.message;
  return new RefusedError(503, `${port.label} cannot store the message: ${cause}.`);
}

/**
 * Writes a message from outside any run. Resolves once it is on disk, with true; or with false if a guard failed.
 * @throws RefusedError
 */
export function storeIncoming(port: Port, operations: () => Operation[]): Promise<boolean> {
  const { broker } = port;
  const refuse = (message: string): Promise<never> => Promise.reject(refusedError(port, { kind: "error", message }));
  if (port.queue === undefined) {
    return broker
      .bound()
      .then(() => (port.queue ? storeIncoming(port, operations) : refuse(broker.problem ?? "it has stopped")));
  }
  if (broker.bytesWaiting >= MOST_WAITING) return refuse(`${MOST_WAITING / MIB} MiB are already waiting to be written`);
  return write(port, operations());
}

function write(port: Port, operations: Operation[]): Promise<boolean> {
  const { broker } = port;
  let bytes = 0;
  for (const each of operations) if (each.op === "insert") bytes += each.body.length;
  broker.bytesWaiting += bytes;
  return broker.store.commit({ operations, incoming: true }).then((refusal) => {
    broker.bytesWaiting -= bytes;
    if (refusal === undefined) port.totals.accepted++;
    else if (refusal.kind !== "conflict") throw refusedError(port, refusal);
    return refusal === undefined;
  });
}
