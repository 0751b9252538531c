// Turns the effects of an endpoint's state machine into writes: system messages, timers, and the endpoint's end.
import type { DialogError } from "../../../model/dialog.js";
import type { SystemMessage } from "../../../model/message.js";
import { encode } from "../../../store/codec.js";
import type { Insert, Operation } from "../../../store/operations.js";
import { derivedId, newId } from "../../message/ids.js";
import type { Meta } from "../../message/meta.js";
import { insertOf } from "../../message/new-message.js";
import type { Timers } from "../../timers/timers.js";
import type { DialogMeta } from "../fields.js";
import { handleOf, refOf, type Effect, type Endpoint } from "./endpoint.js";

const NAMESPACE = "https://schemas.microsoft.com/SQL/ServiceBroker";

/** A higher one goes first in its lane. Split documents have 1, and an operator's copy of a lane's head has 2. */
const PRIORITIES = { EndDialog: 0, Error: 3, DialogTimer: 4 };

/** The queues that effects write to, besides that of the endpoint's service. */
export interface EffectQueues {
  timers: Pick<Timers, "set" | "cancel">;
  transmissionQueueId(): number;
}

/** The id of the timer that ends the dialog's lifetime. */
export const lifetimeIdOf = ({ id, role }: Endpoint): string => derivedId("lifetime", handleOf(id, role));

/** In a service's queue, each dialog is a lane and each conversation group is a lock. */
export const turnOf = ({ id, role, group }: Endpoint): Meta["turn"] => ({ lane: handleOf(id, role), lock: group });

const ENTITIES = { "&": "&amp;", "<": "&lt;", ">": "&gt;", "\r": "&#13;" };

/** XML has no way to write most control characters, so they are replaced. */
const escapeXml = (text: string): string =>
  text
    .toWellFormed()
    .replace(/[&<>\r]/g, (character) => ENTITIES[character as keyof typeof ENTITIES])
    .replace(/(?![\t\n])[\p{Cc}\uFFFE\uFFFF]/gu, "\uFFFD");

const errorXml = ({ code, description }: DialogError): string =>
  `<Error xmlns="${NAMESPACE}"><Code>${code}</Code><Description>${escapeXml(description)}</Description></Error>`;

function brokerMessage(
  queue: number,
  endpoint: Endpoint,
  meta: Partial<DialogMeta>,
  payload = "",
  id = newId(),
): Insert {
  const whole = { hops: 1, properties: {}, dialog: refOf(endpoint), ...meta };
  return insertOf(queue, { id, trace: id, meta: whole, body: encode({ payload }) });
}

/** A message from the broker to the endpoint's own service. */
export function systemMessage(endpoint: Endpoint, system: SystemMessage, error?: DialogError, id?: string): Insert {
  const type = `${NAMESPACE}/${system}`;
  const meta: Partial<Meta> = {
    type,
    properties: { ReceivePortName: endpoint.service, MessageType: type },
    dialog: { ...refOf(endpoint), system },
    turn: turnOf(endpoint),
    stage: "past",
    cause: error && { reason: "dialog-error", ...error, port: endpoint.service, attempts: 0 },
  };
  return {
    ...brokerMessage(endpoint.queue, endpoint, meta, error && errorXml(error), id),
    priority: PRIORITIES[system],
  };
}

export function operationOf(queues: EffectQueues, endpoint: Endpoint, effect: Effect): Operation {
  switch (effect.is) {
    case "deliver":
      return systemMessage(endpoint, effect.system, effect.error);
    case "schedule":
      return queues.timers.set(effect.id ?? lifetimeIdOf(endpoint), effect.due, { dialog: refOf(endpoint) });
    case "cancel":
      return queues.timers.cancel(effect.id ?? lifetimeIdOf(endpoint));
    case "transmit": {
      const { ending } = effect;
      const type = `${NAMESPACE}/${ending.error ? "Error" : "EndDialog"}`;
      const end = brokerMessage(queues.transmissionQueueId(), endpoint, { type, ending, notResumable: true });
      return { ...end, lane: handleOf(endpoint.id, endpoint.role) };
    }
  }
}
