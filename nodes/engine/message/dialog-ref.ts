// The engine carries `msg.esb.dialog` from port to port, like the rest of `msg.esb`, so that a later
// run can answer on the dialog that a message came of.
import type { DialogRef, Esb } from "../../model/message.js";

export interface DialogRefFields {
  /** The dialog that it belongs to, or that it came of. */
  dialog?: DialogRef;
}

/** The dialog that a flow has left on a message. Only the known members are stored. */
export function dialogOf(esb: Partial<Esb> | undefined): DialogRef | undefined {
  if (typeof esb?.dialog?.handle !== "string") return undefined;
  const { handle, id, group, service, farService, contract } = esb.dialog;
  return { handle, id, group, service, farService, contract };
}

/** A result or an error message has the dialog of the message that it is about, but is no system message itself. */
export const inheritedDialog = ({ dialog }: DialogRefFields): DialogRef | undefined =>
  dialog && { ...dialog, system: undefined };
