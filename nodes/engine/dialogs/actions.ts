// What a dialog node can do, and when it may.
import { FaultError } from "../../model/failure.js";
import type { Msg } from "../../model/message.js";
import type { DialogSettings } from "../../settings/dialog.js";
import { newId } from "../message/ids.js";
import { insertOf, type NewMessage } from "../message/new-message.js";
import { newMessageOf, type Origin } from "../run/staging.js";
import type { Dialogs } from "./dialogs.js";
import { sweep, type Sweep } from "./leftovers.js";
import { handleOf, refOf, whyCannotSend, type Event, type Side } from "./side.js";
import type { Draft } from "./sides.js";

const HANDLE = /^[\da-f-]{36}\.(initiator|target)$/;

export type Action = { handle: string } & (
  | { is: "begin"; side: Side; relatedTo?: string }
  | { is: "send"; entry: NewMessage }
  | { is: "event"; event: Event; sweep?: Sweep }
);

export const misuse = (description: string): FaultError =>
  new FaultError({ reason: "dialog-error", description, final: true });

/** A row of nines may be meant as "never", and has to stay a number that the protocol can carry. */
const later = (now: number, seconds: number): number =>
  Math.min(now + Math.ceil(seconds * 1000), Number.MAX_SAFE_INTEGER);

function handleIn(msg: Msg): string {
  const handle = msg.esb?.dialog?.handle;
  if (typeof handle === "string" && HANDLE.test(handle)) return handle;
  throw misuse("msg.esb.dialog names no dialog. Begin one first, and keep msg.esb in the nodes that follow.");
}

function begin({ broker }: Dialogs, settings: DialogSettings, msg: Msg): Action {
  const { fromService: service, toService: farService, contract, lifetime } = settings;
  const id = newId();
  const createdAt = broker.clock.now();
  const side: Side = {
    id,
    role: "initiator",
    group: newId(),
    service,
    farService,
    contract,
    queue: NaN,
    createdAt,
    expiresAt: lifetime === undefined ? undefined : later(createdAt, lifetime),
    farInstance: settings.brokerInstance || undefined,
    sent: 0,
    received: 0,
  };
  return {
    is: "begin",
    handle: handleOf(id, "initiator"),
    side,
    relatedTo: settings.related ? handleIn(msg) : undefined,
  };
}

function send({ transmitter }: Dialogs, { messageType }: DialogSettings, msg: Msg, source: Origin): Action {
  const handle = handleIn(msg);
  if (source.lineage.sealedFor !== undefined) {
    const description = "A dialog holds no decryption key, so it may not take a message that was never decrypted.";
    throw new FaultError({ reason: "unauthorized", description });
  }
  const entry = newMessageOf(transmitter, msg, source);
  entry.lane = handle;
  // A long conversation is no loop of ports.
  Object.assign(entry.meta, { type: messageType, hops: 1, cause: undefined });
  return { is: "send", handle, entry };
}

function eventOf({ broker }: Dialogs, settings: DialogSettings): Event {
  const { action, seconds = 0, cleanup, errorCode: code, errorDescription: description } = settings;
  if (action === "timer") return { is: "set-timer", id: newId(), due: later(broker.clock.now(), seconds) };
  return cleanup
    ? { is: "cleanup" }
    : { is: "end", ending: code === undefined ? {} : { error: { code, description } } };
}

/** Takes all that it needs from the message at once. @throws FaultError */
export function actionOf(dialogs: Dialogs, settings: DialogSettings, msg: Msg, source: Origin): Action {
  if (settings.action === "begin") return begin(dialogs, settings, msg);
  if (settings.action === "send") return send(dialogs, settings, msg, source);
  return { is: "event", handle: handleIn(msg), event: eventOf(dialogs, settings) };
}

export const unknownDialog = (handle: string): FaultError =>
  misuse(`This broker has no dialog ${handle}: it has ended, or belongs to another broker.`);

/** Checks an action against its side, and reads what else it needs. @throws FaultError */
export async function admit(dialogs: Dialogs, action: Action, side: Side | undefined): Promise<void> {
  const { broker, contracts } = dialogs;
  if (action.is === "begin") {
    const queue = broker.port(action.side.service, ["service"])?.queue;
    if (!queue) throw misuse(`The broker has no service named "${action.side.service}" to begin a dialog from.`);
    action.side.queue = queue.id;
  } else if (action.is === "send") {
    if (!side) throw unknownDialog(action.handle);
    const { type = "" } = action.entry.meta;
    const why = whyCannotSend(side, broker.clock.now());
    if (why) throw misuse(`Nothing more can be sent on the dialog with "${side.farService}": ${why}.`);
    if (!contracts.allows(side.contract, type, side.role)) {
      throw misuse(`Contract "${side.contract}" does not let the ${side.role} send the type "${type}".`);
    }
    action.entry.meta.dialog = refOf(side);
  } else if (!side) {
    if (action.event.is !== "cleanup") throw unknownDialog(action.handle);
  } else if (action.event.is !== "set-timer") action.sweep = await sweep(dialogs, side, action.event.is === "cleanup");
  else if (side.own)
    throw misuse(`No timer can be set on the dialog with "${side.farService}": this side has ended it.`);
}

/**
 * A message gets its number only as it is transmitted, so sends on one dialog never conflict. One that is overtaken by
 * the dialog's end is suspended by the transmitter.
 */
export function perform({ transmitter }: Dialogs, action: Action, draft: Draft): void {
  if (action.is === "begin") draft.begin(action.side);
  else if (action.is === "send") draft.writes.push(insertOf(transmitter.queueId, action.entry));
  else {
    draft.on(action.event);
    for (const update of action.sweep?.updates ?? []) draft.writes.push(update);
  }
}
