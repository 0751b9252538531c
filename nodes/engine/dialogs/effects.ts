// Turns what a side's state machine asks for into writes.
import type { DialogError } from "../../model/dialog.js";
import type { SystemMessage } from "../../model/message.js";
import { encode } from "../../store/codec.js";
import type { Insert, Operation } from "../../store/operations.js";
import { derivedId, newId } from "../message/ids.js";
import type { Meta } from "../message/meta.js";
import { insertOf } from "../message/new-message.js";
import type { Dialogs } from "./dialogs.js";
import { handleOf, refOf, type Effect, type Side } from "./side.js";

const NAMESPACE = "https://schemas.microsoft.com/SQL/ServiceBroker";

/** Split documents have 1, and an operator's copy of a lane's head has 2. */
const PRIORITIES = { EndDialog: 0, Error: 3, DialogTimer: 4 };

export const lifetimeIdOf = ({ id, role }: Side): string => derivedId("lifetime", handleOf(id, role));

export const turnOf = ({ id, role, group }: Side): Meta["turn"] => ({ lane: handleOf(id, role), lock: group });

const ENTITIES = { "&": "&amp;", "<": "&lt;", ">": "&gt;", "\r": "&#13;" };

/** XML has no way to write most control characters. */
const escapeXml = (text: string): string =>
  text
    .toWellFormed()
    .replace(/[&<>\r]/g, (character) => ENTITIES[character as keyof typeof ENTITIES])
    .replace(/(?![\t\n])[\p{Cc}\uFFFE\uFFFF]/gu, "\uFFFD");

const errorXml = ({ code, description }: DialogError): string =>
  `<Error xmlns="${NAMESPACE}"><Code>${code}</Code><Description>${escapeXml(description)}</Description></Error>`;

function notice(queue: number, side: Side, meta: Partial<Meta>, payload = "", id = newId()): Insert {
  const whole = { hops: 1, properties: {}, dialog: refOf(side), ...meta };
  return insertOf(queue, { id, trace: id, meta: whole, body: encode({ payload }) });
}

export function systemMessage(side: Side, system: SystemMessage, error: DialogError | undefined, id?: string): Insert {
  const type = `${NAMESPACE}/${system}`;
  const meta: Partial<Meta> = {
    type,
    properties: { ReceivePortName: side.service, MessageType: type },
    dialog: { ...refOf(side), system },
    turn: turnOf(side),
    stage: "past",
    cause: error && { reason: "dialog-error", ...error, port: side.service, attempts: 0 },
  };
  return { ...notice(side.queue, side, meta, error && errorXml(error), id), priority: PRIORITIES[system] };
}

export function operationOf({ timers, transmitter }: Dialogs, side: Side, effect: Effect): Operation {
  switch (effect.is) {
    case "deliver":
      return systemMessage(side, effect.system, effect.error);
    case "cancel":
      return { op: "delete", id: effect.id ?? lifetimeIdOf(side) };
    case "schedule": {
      // To resume it would be to make it fire early.
      const timer = notice(timers.queueId, side, { notResumable: true }, "", effect.id ?? lifetimeIdOf(side));
      return { ...timer, state: "retrying", due: effect.due };
    }
    case "transmit": {
      const { ending } = effect;
      const type = `${NAMESPACE}/${ending.error ? "Error" : "EndDialog"}`;
      const end = notice(transmitter.queueId, side, { type, ending, notResumable: true });
      return { ...end, lane: handleOf(side.id, side.role) };
    }
  }
}
