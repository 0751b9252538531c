// `exec` tells of a failure only by the code on its third output, and sends its other outputs as usual.
import { LONGEST_DETAIL } from "../../model/failure.js";
import { isRecord, type Msg } from "../../model/message.js";
import type { Shim, ShimContext } from "../behaviour.js";
import { report } from "../reported-failures.js";
import type { RunAtNode } from "../tracked-run.js";

export function shimExec(context: ShimContext): Shim {
  // In spawn mode the error output comes in pieces, before the code.
  const errorOutputs = new WeakMap<RunAtNode, string>();
  return {
    sent(outputs) {
      const [stdout, stderr, ending] = outputs as (Msg | null | undefined)[];
      const sent = [stdout, stderr, ending].filter((msg) => msg != null);
      const place = sent[0] && context.runOf(sent[0]);
      if (!place) return;
      const { branch, atNode } = place;
      if (stderr) errorOutputs.set(atNode, `${errorOutputs.get(atNode) ?? ""}${stderr.payload}`.slice(-LONGEST_DETAIL));
      if (!ending) return;
      const detail = errorOutputs.get(atNode);
      errorOutputs.delete(atNode);
      const rc = isRecord(ending.payload) ? ending.payload : { code: ending.payload };
      if (rc.code === 0) return;
      const how = rc.code === null ? `was ended by ${rc.signal ?? "a signal"}` : `exited with code ${rc.code}`;
      for (const msg of sent) msg.rc = rc;
      report(branch, atNode, sent, "rc", context.fault(branch, `${how}.`, { detail }));
    },
  };
}
