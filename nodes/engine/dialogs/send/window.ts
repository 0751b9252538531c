// A window is a lane's head and the messages behind it, which travel in one envelope and are acknowledged together.
import type { DialogError } from "../../../model/dialog.js";
import { lineageOf } from "../../message/lineage.js";
import { propertiesOf } from "../../message/meta.js";
import type { Job } from "../../port/job.js";
import { CODES, type Endpoint } from "../endpoints/endpoint.js";
import { endingOf } from "../fields.js";
import type { Parcel } from "../network/protocol.js";
import type { OutgoingEnvelope } from "../routing/router.js";

export const WINDOW_MESSAGES = 500;
/** It is small enough that a poor link gets a window through between two breaks. */
export const WINDOW_BYTES = 512 * 1024;

/** In the transmission queue, the end of an endpoint waits behind its messages as if it were one. */
export const isEnd = (job: Job | undefined): boolean => endingOf(job?.meta) !== undefined;

/** How many of the jobs go together. A large message goes alone, and nothing follows an end. */
export function windowLength(jobs: Job[], mostBytes = WINDOW_BYTES): number {
  let bytes = 0;
  const beyond = jobs.findIndex(({ message }, index) => {
    bytes += message.body.length + message.meta.length;
    return index > 0 && (bytes > mostBytes || isEnd(jobs[index - 1]));
  });
  return beyond < 0 ? jobs.length : beyond;
}

export function parcelOf({ meta, message: { id, trace, body } }: Job): Parcel {
  const bytes = Buffer.from(body.buffer, body.byteOffset, body.byteLength);
  const { type, context } = meta;
  return { ...lineageOf(meta), id, trace, type, properties: propertiesOf(meta), context, body: bytes };
}

/** The envelope for a window of a dialog. `broken` is the error with which a broker has given the dialog up. */
export function envelopeOf(
  endpoint: Endpoint,
  window: Job[],
  broken: DialogError | undefined,
  now: number,
): OutgoingEnvelope {
  const { id, role: sender, service: fromService, contract, sent, expiresAt } = endpoint;
  const end = endingOf(window.at(-1)?.meta);
  const ending = end && (broken ? { error: broken } : end);
  // Once the target has been heard from, a repeat can never open the dialog anew, however late it comes.
  const opens = sender === "initiator" && sent === 0 && endpoint.received === 0 && !endpoint.far;
  const lifeLeft = expiresAt === undefined ? undefined : Math.max(0, expiresAt - now);
  const dialog = { sender, fromService, contract, first: sent + 1, opens, lifeLeft, ending };
  const parcels = (end ? window.slice(0, -1) : window).map(parcelOf);
  return { id, service: endpoint.farService, instance: endpoint.farInstance, parcels, dialog };
}

/**
 * Whether the far side must be told of this endpoint's end. It need not be if it knows, or has never heard of the dialog.
 * A target always has its end acknowledged, since only then will the initiator not open the dialog again.
 */
export function mustSendEnd(endpoint: Endpoint, broken: DialogError | undefined): boolean {
  if (broken?.code === CODES.lifetime || broken?.code === CODES.gone) return false;
  return endpoint.role === "target" || (endpoint.pinned === true && !endpoint.far);
}
