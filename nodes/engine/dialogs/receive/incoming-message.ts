// Validates a parcel, and turns it into a message for a service's queue.
import type { DialogError } from "../../../model/dialog.js";
import { FaultError } from "../../../model/failure.js";
import { isRecord, type Msg } from "../../../model/message.js";
import { decode } from "../../../store/codec.js";
import type { Store } from "../../../store/store.js";
import type { QueueLimit } from "../../backlog/queue-limit.js";
import { derivedId } from "../../message/ids.js";
import { lineageOf } from "../../message/lineage.js";
import type { Meta } from "../../message/meta.js";
import type { NewMessage } from "../../message/new-message.js";
import type { Contracts } from "../contracts.js";
import { CODES } from "../endpoints/endpoint.js";
import type { Parcel, Stored } from "../network/protocol.js";

/** The service that an envelope is for. */
export interface TargetService {
  readonly name: string;
  readonly queueId: number;
  readonly backlog?: QueueLimit;
  readonly host: { warn(text: string): void };
  accepts(contract: string): boolean;
  partyOf(msg: Msg, stated: string | undefined): Pick<Meta, "party" | "unauthenticated">;
  batchKeyOf(message: NewMessage): string;
}

export interface ReceiveContext {
  store: Store;
  contracts: Pick<Contracts, "has" | "allows" | "checkFor">;
  /** The largest body that the broker takes. */
  maxBytes: number;
  retentionMs: number;
}

/** How many of an envelope's parcels are stored, and why the rest never will be. */
export type Received = Pick<Stored, "count" | "error">;

/** It is the same for every repeat of a parcel. It starts with the time in the sender's id, to suit the store's index. */
export const incomingIdOf = (id: string, service: string): string => id.slice(0, 14) + derivedId(id, service).slice(14);

export const contractError = ({ name }: TargetService, contract: string): DialogError => ({
  code: CODES.contract,
  description: `Service "${name}" does not accept the contract "${contract}".`,
});

function msgIn(body: Buffer): Msg | undefined {
  try {
    const msg = decode(body);
    return isRecord(msg) ? msg : undefined;
  } catch {
    return undefined;
  }
}

/** Gives why the parcel is refused, if it is no valid message of the type `checkedAs`. @throws if its schema cannot be used */
export async function incomingMessageOf(
  { contracts, maxBytes }: ReceiveContext,
  service: TargetService,
  parcel: Parcel,
  checkedAs: string,
): Promise<NewMessage | DialogError> {
  const { id, trace, type, context, body } = parcel;
  if (body.length > maxBytes) {
    const description = "A message is over the maxMessageSize of the broker that it was sent to.";
    return { code: CODES.tooLarge, description };
  }
  const msg = msgIn(body);
  if (!msg) return { code: CODES.invalid, description: "A message's body cannot be read." };
  const check = contracts.checkFor(checkedAs);
  try {
    if (check) await check(msg.payload);
  } catch (error) {
    if (!(error instanceof FaultError)) throw error;
    const { description, detail = "" } = error.fault;
    return {
      code: CODES.invalid,
      description: `A message is not a valid "${checkedAs}". ${description} ${detail}`.trim(),
    };
  }
  const { Party: _stated, ...properties } = parcel.properties;
  const meta: Meta = { ...lineageOf(parcel), ...service.partyOf(msg, parcel.party), type, properties, context };
  meta.hops++;
  properties.ReceivePortName = service.name;
  if (type !== undefined) properties.MessageType = type;
  if (meta.party !== undefined) properties.Party = meta.party;
  return { id: incomingIdOf(id, service.name), trace, parent: id, meta, body };
}
