// `file` passes on a message that it could not write, and keeps the broken stream for all later ones.
import type { WriteStream } from "node:fs";
import type { Shim, ShimContext } from "../behaviour.js";
import type { Msg } from "../../model/message.js";
import type { Node } from "../node-red.js";

interface FileOut extends Node {
  wstream?: WriteStream | null;
  wstreamIno?: number;
}

export function shimFile(context: ShimContext): Shim {
  const node: FileOut = context.node;
  return {
    // When a write fails, the node moves on in its own queue twice, which skips a message.
    serialKeyOf: () => "",
    admit() {
      if (node.wstream?.errored) node.wstream = node.wstreamIno = undefined;
      return undefined;
    },
    sent(outputs) {
      const { wstream } = node;
      const msg = outputs as Msg;
      if (!wstream?.errored || !context.runOf(msg)) return true;
      if (context.visitOf(msg)) {
        // The node's own listener would raise the error on the message that opened the stream, perhaps long ago.
        wstream.removeAllListeners("error").on("error", () => {});
        node.error(wstream.errored, msg);
      }
      node.wstream = node.wstreamIno = undefined;
      return false;
    },
  };
}
