// A window is a lane's head and the messages behind it, which travel together.
import type { Job } from "../port/job.js";
import { lineageOf, propertiesOf } from "../message/meta.js";
import type { Parcel } from "./protocol.js";

export const WINDOW_MESSAGES = 500;
/** Small enough that a poor link gets a window through between two breaks. */
export const WINDOW_BYTES = 512 * 1024;

/** How many of the jobs go together. A large message goes alone, a damaged one not at all, and nothing follows an end. */
export function windowLength(jobs: Job[], mostBytes = WINDOW_BYTES): number {
  let bytes = 0;
  const beyond = jobs.findIndex(({ message, meta }, index) => {
    bytes += message.body.length + message.meta.length;
    return index > 0 && (bytes > mostBytes || meta.damaged === true || jobs[index - 1]?.meta.ending !== undefined);
  });
  return beyond < 0 ? jobs.length : beyond;
}

export function parcelOf({ meta, message: { id, trace, body } }: Job): Parcel {
  const bytes = Buffer.from(body.buffer, body.byteOffset, body.byteLength);
  const { type, context } = meta;
  return { ...lineageOf(meta), id, trace, type, properties: propertiesOf(meta), context, body: bytes };
}
