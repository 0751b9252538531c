import { FaultError, type Reason } from "../../model/failure.js";
import { BUDGET_BYTES } from "../../model/heap.js";
import { MIB } from "../../model/message.js";
import type { Operation, Refusal } from "../../store/operations.js";
import { bodyBytesIn } from "../message/body.js";
import type { Port } from "../port/port.js";

/** Senders that do not wait for their receipts could otherwise fill the memory while the store is slow. */
const MOST_WAITING = Math.min(256 * MIB, BUDGET_BYTES);
/** What a broker may have waiting in any case, so that another's stalled store does not shut its senders out. */
const LEAST_FOR_BROKER = MOST_WAITING / 16;

/** Of all brokers. */
let bytesWaiting = 0;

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
      .then(() =>
        port.queue ? storeIncoming(port, operations) : refuse(broker.problem ?? port.problem ?? "it has stopped"),
      );
  }
  if (bytesWaiting >= MOST_WAITING && broker.bytesWaiting >= LEAST_FOR_BROKER) {
    return refuse(`${Math.round(MOST_WAITING / MIB)} MiB are already waiting to be written`);
  }
  return write(port, operations());
}

function write(port: Port, operations: Operation[]): Promise<boolean> {
  const { broker } = port;
  const bytes = bodyBytesIn(operations);
  bytesWaiting += bytes;
  broker.bytesWaiting += bytes;
  return broker.store.commit({ operations, incoming: true }).then((refusal) => {
    bytesWaiting -= bytes;
    broker.bytesWaiting -= bytes;
    if (refusal === undefined) port.totals.accepted++;
    else if (refusal.kind !== "conflict") throw refusedError(port, refusal);
    return refusal === undefined;
  });
}
