// Turns parcels into a service's messages.
import type { DialogError } from "../../model/dialog.js";
import { FaultError } from "../../model/failure.js";
import { isRecord, type Msg } from "../../model/message.js";
import { decode } from "../../store/codec.js";
import { derivedId } from "../message/ids.js";
import { lineageOf, type Meta } from "../message/meta.js";
import type { NewMessage } from "../message/new-message.js";
import type { Parcel } from "./protocol.js";
import type { Service } from "./service.js";
import { CODES } from "./side.js";

/** The same for every repeat of a parcel. It keeps the time in the sender's id, for the sake of the store's index. */
export const arrivalIdOf = (id: string, service: string): string => id.slice(0, 14) + derivedId(id, service).slice(14);

export const contractError = ({ name }: Service, contract: string): DialogError => ({
  code: CODES.contract,
  description: `Service "${name}" does not accept the contract "${contract}".`,
});

function messageIn(body: Buffer): Msg | undefined {
  try {
    const msg = decode(body);
    return isRecord(msg) ? msg : undefined;
  } catch {
    return undefined;
  }
}

/** The parcel as a message of the type `checkedAs`, or why it is refused. @throws if its schema cannot be used */
export async function arrivalOf(
  service: Service,
  parcel: Parcel,
  checkedAs: string,
): Promise<NewMessage | DialogError> {
  const { id, trace, type, context, body } = parcel;
  if (body.length > service.broker.maxBytes) {
    return {
      code: CODES.tooLarge,
      description: "A message is over the maxMessageSize of the broker that it was sent to.",
    };
  }
  const msg = messageIn(body);
  if (!msg) return { code: CODES.invalid, description: "A message's body cannot be read." };
  const check = service.dialogs.contracts.checkFor(checkedAs);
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
  return { id: arrivalIdOf(id, service.name), trace, parent: id, meta, body };
}
