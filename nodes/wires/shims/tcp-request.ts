// `tcp request` completes a message once it is written, and puts each answer on the last message that it got.
import { isRecord, type Msg } from "../../model/message.js";
import type { Shim, ShimContext } from "../behaviour.js";
import type { Node } from "../node-red.js";
import type { Visit } from "../tracked-run.js";

interface TcpRequest extends Node {
  server?: string;
  port?: number;
  out?: string;
  splitc?: number;
}

/** The node keeps its sockets to itself. It closes one on `msg.reset`, but only when set to stay connected. */
function hangUp(node: TcpRequest, address: string): void {
  const { out, _inputCallback: onInput } = node;
  node.out = "sit";
  try {
    if (typeof onInput === "function") onInput.call(node, { reset: address });
  } catch {
    // It throws if the server has hung up already.
  } finally {
    node.out = out;
  }
}

export function shimTcpRequest(context: ShimContext): Shim {
  const node: TcpRequest = context.node;
  const wait = node.out === "time" ? Number(node.splitc) : 0;
  const awaitsAnswer = (): boolean => wait >= 0 && context.graph.leadsToEnd(node) !== false;
  const addressOf = (msg: Msg): unknown[] => [node.server || msg.host, node.port || msg.port];
  const serialKeyOf = (msg: Msg): string => addressOf(msg).join(":");
  const asking = new Map<string, Visit>();

  return {
    serialKeyOf: (msg) => (awaitsAnswer() ? serialKeyOf(msg) : undefined),
    admit(visit) {
      if (!addressOf(visit.msg).every(Boolean) && !visit.msg.reset)
        return context.fault(visit.branch, "has no host or no port to send to.", { final: true });
      if (!awaitsAnswer()) visit.endsOn = "done";
      else if (visit.endsOn === "shim") {
        const key = serialKeyOf(visit.msg);
        // The last request was never answered, and its answer must not be taken for this one's.
        if (asking.has(key)) hangUp(node, key);
        asking.set(key, visit);
        visit.onLeave.push(() => asking.get(key) === visit && asking.delete(key));
      }
      return undefined;
    },
    sent(answer) {
      const visit = isRecord(answer) ? asking.get(serialKeyOf(answer)) : undefined;
      visit?.branch.tracked.leave(visit);
    },
    statusChanged({ fill, shape }) {
      // This status does not say which server hung up, so it is of use only where the node has just one.
      const [visit] = asking.values();
      if (fill !== "grey" || shape !== "ring" || !visit || !node.server || !node.port) return;
      // A node that collects for a fixed time still sends what it has got.
      setTimeout(() => {
        if (visit.atNode.visits?.has(visit))
          context.fail(visit, "got no answer before the server closed the connection.");
      }, wait + 1).unref();
    },
  };
}
