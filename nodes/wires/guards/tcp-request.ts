// `tcp request` completes a message once it is written, and puts each answer on the last message that it got.
import { isRecord, type Msg } from "../../model/message.js";
import type { Guard, Watched } from "../behaviour.js";
import type { Node } from "../node-red.js";
import type { Visit } from "../trail.js";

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

export function guardTcpRequest(watched: Watched): Guard {
  const node: TcpRequest = watched.node;
  const wait = node.out === "time" ? Number(node.splitc) : 0;
  const awaitsAnswer = (): boolean => wait >= 0 && watched.graph.leadsToEnd(node) !== false;
  const addressOf = (msg: Msg): unknown[] => [node.server || msg.host, node.port || msg.port];
  const lineOf = (msg: Msg): string => addressOf(msg).join(":");
  const asking = new Map<string, Visit>();

  return {
    lineOf: (msg) => (awaitsAnswer() ? lineOf(msg) : undefined),
    admit(visit) {
      if (!addressOf(visit.msg).every(Boolean) && !visit.msg.reset)
        return watched.fault(visit.branch, "has no host or no port to send to.", { final: true });
      if (!awaitsAnswer()) visit.endsOn = "done";
      else if (visit.endsOn === "guard") {
        const line = lineOf(visit.msg);
        // The last request was never answered, and its answer must not be taken for this one's.
        if (asking.has(line)) hangUp(node, line);
        asking.set(line, visit);
        visit.onLeave.push(() => asking.get(line) === visit && asking.delete(line));
      }
      return undefined;
    },
    sent(answer) {
      const visit = isRecord(answer) ? asking.get(lineOf(answer)) : undefined;
      visit?.branch.trail.leave(visit);
    },
    statusChanged({ fill, shape }) {
      // This status does not say which server hung up, so it is of use only where the node has just one.
      const [visit] = asking.values();
      if (fill !== "grey" || shape !== "ring" || !visit || !node.server || !node.port) return;
      // A node that collects for a fixed time still sends what it has got.
      setTimeout(() => {
        if (visit.stay.visits?.has(visit))
          watched.fail(visit, "got no answer before the server closed the connection.");
      }, wait + 1).unref();
    },
  };
}
