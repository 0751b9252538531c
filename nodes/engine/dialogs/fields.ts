import type { Ending } from "../../model/dialog.js";
import type { Meta } from "../message/meta.js";

/** A message's meta, with the fields that only dialogs use. Their names are stored. */
export interface DialogMeta extends Meta {
  /** In the transmission queue: the message stands for the end of its endpoint. */
  ending?: Ending;
  /** At a service: this Error has gone to the back of its lane, to let the rest of its dialog be read first. */
  yielded?: boolean;
}

export const endingOf = (meta: DialogMeta | undefined): Ending | undefined => meta?.ending;
