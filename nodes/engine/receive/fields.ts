import type { Fault } from "../../model/failure.js";
import type { EnvelopeValues } from "../../model/pipeline.js";
import type { Restart } from "../message/restart.js";

/** The fields of `Meta` that a receive port keeps. */
export interface ReceiveFields {
  /**
   * How much of the pipeline is behind it. A `part` is a document that was split from an interchange and has still to
   * be validated, and a `valid-part` has been. A message that is `past` the pipeline skips all of it.
   */
  stage?: "part" | "valid-part" | "past";
  /** For a split document that was bad: where it stood in its interchange. */
  place?: string;
  /** For an interchange that has been split: how many documents it held. */
  documents?: number;
  /** For a split document: the values that were promoted from its envelope. */
  envelope?: EnvelopeValues;
  /** The port could not tell which party sent it, so it fails when its turn comes. */
  unauthenticated?: boolean;
  /** It is the record of a message whose content could not be kept. Only a copy that is given content can be run. */
  lacksContent?: boolean;
  /** Its source could not read it, so it fails with this when its turn comes. */
  arrivalFault?: Fault;
  /**
   * At a port that takes the party from a signature. Once it is `judged`, the party is settled. A message that has failed
   * for want of a good signature is `waived`: when it is resumed it is judged again, and let in whatever the verdict.
   */
  signature?: "judged" | "waived";
  /** For an unedited copy: the store's time at which its original came, as of which its signature is judged. */
  receivedAt?: number;
  /** Which of the files of one upload it is, or of the messages that came together with one key, unless it is the first. */
  ordinal?: number;
  /** The de-duplication key that it holds. It is empty if the message holds none, and is not to be checked again. */
  dedupeKey?: string;
}

export function restartReceiveFields(
  before: ReceiveFields & { resubmittedAs?: string },
  { original, to, copy }: Restart,
): ReceiveFields {
  const fields: ReceiveFields = {};
  if (to) {
    fields.stage = fields.place = fields.envelope = undefined;
    // Its key at the new port may be held by the message that it came of, or be that of the rest of its interchange.
    fields.dedupeKey = original.parent === undefined ? undefined : "";
  } else if (copy?.isEdited && before.stage === "valid-part") fields.stage = "part";
  // A copy is no duplicate of its original. But one that failed gave up its key, and its sender may since have used it.
  // If it has been copied before, the key is that copy's.
  if (copy && (before.dedupeKey !== undefined || !original.failure || before.resubmittedAs !== undefined))
    fields.dedupeKey = "";
  if (copy?.isEdited) fields.arrivalFault = fields.lacksContent = undefined;
  // A verdict is one port's, on one content.
  if (to || copy?.isEdited) fields.signature = undefined;
  if (copy) fields.receivedAt = copy.isEdited ? undefined : (before.receivedAt ?? original.createdAt);
  return fields;
}
