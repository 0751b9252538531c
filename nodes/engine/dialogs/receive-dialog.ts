// Stores a dialog's window in one unit, guarded by the record of its side.
import type { DialogError } from "../../model/dialog.js";
import { derivedId, newId } from "../message/ids.js";
import { insertOf } from "../message/new-message.js";
import { arrivalIdOf, arrivalOf, contractError } from "./arrivals.js";
import { systemMessage, turnOf } from "./effects.js";
import type { DialogHeader, Envelope, Parcel, Stored } from "./protocol.js";
import type { Service } from "./service.js";
import { breakOf, CODES, handleOf, otherRole, refOf, type Side } from "./side.js";
import type { Draft } from "./sides.js";

type Taken = Pick<Stored, "count" | "error">;

const GONE: DialogError = {
  code: CODES.gone,
  description: "The far side no longer knows the dialog: it was cleaned up, or ended long ago.",
};

const outOfStep = (what: string): DialogError => ({
  code: CODES.outOfStep,
  description: `${what}: one of the two stores may have been restored from a backup.`,
});

function targetOf(service: Service, { id, via }: Envelope, { fromService, contract, lifeLeft }: DialogHeader): Side {
  const createdAt = service.broker.clock.now();
  return {
    id,
    role: "target",
    group: newId(),
    service: service.name,
    farService: fromService,
    contract,
    queue: service.queueId,
    createdAt,
    expiresAt: lifeLeft === undefined ? undefined : createdAt + lifeLeft,
    farInstance: via[0] ?? service.dialogs.instanceId,
    pinned: true,
    sent: 0,
    received: 0,
  };
}

/** How many of the parcels are repeats. A known number with another message under it is an error. */
async function repeatsIn(service: Service, side: Side, { parcels }: Envelope, first: number): Promise<Taken> {
  const known = side.received - first + 1;
  if (known < 0) return { count: 0, error: outOfStep(`Message ${first} came where ${side.received + 1} was next`) };
  if (known === 0) return { count: 0 };
  const repeats = parcels.slice(0, known);
  const wasLast = await service.dialogs.sides.lastWindow(handleOf(side.id, side.role));
  const isStored = async ({ id }: Parcel): Promise<boolean> =>
    wasLast(id) || (await service.broker.store.read.message(arrivalIdOf(id, service.name))) !== undefined;
  const count = (await Promise.all(repeats.map(isStored))).indexOf(false);
  if (count < 0) return { count: repeats.length };
  return { count, error: outOfStep(`Another message has been received as number ${first + count}`) };
}

/**
 * A side that has ended hears nothing more, but the far service's error may be the only sign that it turned down what it
 * was sent. So the error goes to the side's service, which suspends it as unread. A closed side keeps no note of it, and
 * so a repeat is known by the message's id.
 */
async function keepLateError(service: Service, draft: Draft, side: Side, error: DialogError): Promise<void> {
  const id = derivedId("late error", draft.handle);
  if (!(await service.broker.store.read.message(id))) draft.writes.push(systemMessage(side, "Error", error, id));
}

async function take(service: Service, draft: Draft, envelope: Envelope, header: DialogHeader): Promise<Taken> {
  const { parcels, via } = envelope;
  const { sender, first, ending } = header;
  const { contracts } = service.dialogs;
  if (!draft.side && header.opens && sender === "initiator" && parcels.length > 0) {
    if (!service.settings.contracts.includes(header.contract))
      return { count: 0, error: contractError(service, header.contract) };
  } else if (!draft.side || draft.side.own === "forgotten")
    return { count: 0, error: parcels.length > 0 ? GONE : undefined };

  const side = draft.side ?? targetOf(service, envelope, header);
  // A broker that has given up says so whatever the numbers are.
  const gaveUp = parcels.length === 0 && (ending?.error?.code ?? 0) < 0;
  let { count, error }: Taken = gaveUp ? { count: 0 } : await repeatsIn(service, side, envelope, first);
  const repeats = count;
  if (count < parcels.length) error ??= breakOf(side, service.broker.clock.now());

  const inserts = [];
  for (const parcel of (error ?? side.own ?? side.far) ? [] : parcels.slice(count)) {
    const { type = "" } = parcel;
    if (contracts.has(side.contract) && !contracts.allows(side.contract, type, sender)) {
      const description = `At the far broker, contract "${side.contract}" does not let the ${sender} send the type "${type}".`;
      error = { code: CODES.contract, description };
      break;
    }
    const arrival = await arrivalOf(service, parcel, type);
    if ("code" in arrival) {
      error = arrival;
      break;
    }
    Object.assign(arrival.meta, { dialog: refOf(side), turn: turnOf(side) });
    inserts.push(insertOf(side.queue, arrival));
    count++;
  }
  if (count > repeats) {
    draft.begin(side);
    draft.received(
      first + count - 1,
      parcels.slice(0, count).map(({ id }) => id),
    );
    if (side.role === "target") draft.note({ back: via.toReversed() });
    draft.writes.push(...inserts);
  }
  if (ending && !error && count === parcels.length) {
    const farError = ending.error && { code: ending.error.code, description: ending.error.description };
    draft.on({ is: "far-end", ending: farError ? { error: farError } : {} });
    if (side.own && !side.far && farError && farError.code > 0) await keepLateError(service, draft, side, farError);
  }
  return { count, error };
}

/** @throws if the store is away */
export async function receiveDialog(service: Service, envelope: Envelope, header: DialogHeader): Promise<Taken> {
  let taken: Taken = { count: 0 };
  if (envelope.parcels.length === 0 && !header.ending) return taken;
  const { sides } = service.dialogs;
  let isNews = false;
  const edit = async (draft: Draft): Promise<void> => {
    const before = draft.side;
    taken = await take(service, draft, envelope, header);
    isNews = before?.own !== undefined && !before.far && !before.broken;
  };
  const first = await sides.read(handleOf(envelope.id, otherRole(header.sender)));
  if (await sides.change(first, edit, envelope.parcels.length > 0)) {
    return { count: 0, error: outOfStep("A message has been received before, under another number") };
  }
  const code = header.ending?.error?.code;
  if (isNews && code !== undefined && code < 0) {
    const late = `Service "${header.fromService}" ended a dialog with error ${code}, after this side had ended it.`;
    service.broker.notices.gather(`late error ${service.name}`, undefined, late, (text) => service.host.warn(text));
  }
  return taken;
}
