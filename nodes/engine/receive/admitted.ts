// A message that a receive port has let in and has yet to write, and the outcome of one that it has not.
import { FaultError, messageOf, type Fault } from "../../model/failure.js";
import type { Refused, Unavailable } from "../../model/source.js";
import type { Operation } from "../../store/operations.js";
import { insertFailed, type ReportingPort } from "../failure/fail.js";
import { TooLargeError } from "../message/body.js";
import { insertOf, type NewMessage } from "../message/new-message.js";
import type { TargetPort } from "../port/target.js";
import { holderOf, type KeyHold } from "./duplicates.js";
import { cannotStore, UnavailableError } from "./intake.js";

export interface Admitted {
  message: NewMessage;
  /** The keys that it takes. It is a duplicate if another message holds one of them. */
  holds: KeyHold[];
  /** To be called if the store could not take it. */
  wasRefused?: () => void;
  /** It is stored as suspended, with this fault. */
  suspendedAs?: Fault;
}

/** What stores a message, apart from its keys, and what to do once that is on disk. */
export interface Inserts {
  operations: Operation[];
  committed?: () => void;
}

/** The port must have its queue. @throws FaultError if the message's `meta` cannot be stored */
export function insertsOf(port: ReportingPort, { message, suspendedAs }: Admitted): Inserts {
  return suspendedAs ? insertFailed(port, message, suspendedAs, 0) : { operations: [insertOf(port.queueId, message)] };
}

/** The id of the message that holds one of these keys. @throws UnavailableError */
export async function holderOfAny(port: TargetPort, holds: KeyHold[]): Promise<string | undefined> {
  for (const { key } of holds) {
    const holder = await holderOf(port, key).catch((error: unknown) => {
      throw cannotStore(port, messageOf(error));
    });
    if (holder !== undefined) return holder;
  }
  return undefined;
}

export class UnknownPartyError extends FaultError {
  constructor(label: string, cause?: Fault) {
    const description = `${label} takes messages from known parties only.${cause ? ` ${cause.description}` : ""}`;
    super({ reason: "unauthorized", description, detail: cause?.detail, final: true });
  }
}

/** The error's type decides, and not the step at which it arose, since a message's `meta` is encoded as it is written. */
export function notStored(error: unknown): Refused | Unavailable {
  if (error instanceof UnavailableError) return { kind: "unavailable", error };
  if (error instanceof UnknownPartyError) return { kind: "refused", why: "unauthenticated", error };
  if (error instanceof TooLargeError) return { kind: "refused", why: "too-large", error };
  return { kind: "refused", why: error instanceof FaultError ? "unstorable" : "unexpected", error };
}
