// `exec` tells of a failure only by the code on its third output, and sends its other outputs as usual.
import { isRecord, type Msg } from "../../model/message.js";
import type { Guard, Watched } from "../behaviour.js";
import { LONGEST_DETAIL, report } from "../reports.js";
import type { Stay } from "../trail.js";

export function guardExec(watched: Watched): Guard {
  // In spawn mode the error output comes in pieces, before the code.
  const errorOutputs = new WeakMap<Stay, string>();
  return {
    sent(outputs) {
      const [stdout, stderr, ending] = outputs as (Msg | null | undefined)[];
      const sent = [stdout, stderr, ending].filter((msg) => msg != null);
      const place = sent[0] && watched.placeOf(sent[0]);
      if (!place) return;
      const { branch, stay } = place;
      if (stderr) errorOutputs.set(stay, `${errorOutputs.get(stay) ?? ""}${stderr.payload}`.slice(-LONGEST_DETAIL));
      if (!ending) return;
      const detail = errorOutputs.get(stay);
      errorOutputs.delete(stay);
      const rc = isRecord(ending.payload) ? ending.payload : { code: ending.payload };
      if (rc.code === 0) return;
      const how = rc.code === null ? `was ended by ${rc.signal ?? "a signal"}` : `exited with code ${rc.code}`;
      for (const msg of sent) msg.rc = rc;
      report(branch, stay, sent, "rc", watched.fault(branch, `${how}.`, { detail }));
    },
  };
}
