// These nodes complete a message whether or not anyone is there to get it. On a side branch, such as one that feeds a
// live display, that is as the flow wants it, so they are checked only where the run relies on them.
import type { Fault } from "../../model/failure.js";
import { isRecord, type Msg } from "../../model/message.js";
import type { Shim, ShimContext } from "../behaviour.js";
import type { Node } from "../node-red.js";
import type { Visit } from "../tracked-run.js";

interface TcpOut extends Node {
  beserver?: string;
  connected?: boolean;
  /** It closes the connection after each message. */
  doend?: boolean;
}

interface WebSocket {
  readyState?: number;
}

interface WebSocketOut extends Node {
  serverConfig?: { isServer: boolean; wholemsg: boolean; server?: WebSocket; _clients: Record<string, WebSocket> };
}

const isOpen = (socket: WebSocket | undefined): boolean => socket?.readyState === 1;

const sessionOf = ({ _session: session }: Msg, type: string): unknown =>
  isRecord(session) && session.type === type ? session.id : undefined;

function nothingToSend(context: ShimContext, visit: Visit): Fault | undefined {
  if (!context.isReliedOn(visit)) return undefined;
  return context.fault(visit.branch, "cannot send a message with no payload.", { final: true });
}

export function shimTcpOut(context: ShimContext): Shim {
  const node: TcpOut = context.node;
  const replies = node.beserver === "reply";
  const listens = !replies && Boolean(node.beserver) && node.beserver !== "client";
  // After a message that ends the connection, the node goes on for a moment as if it were still open.
  let isEnding = false;
  const hasPeer = (msg: Msg): boolean => {
    if (replies) return msg.reset === true || context.tcpPeers.hasSession(sessionOf(msg, "tcp"));
    return !isEnding && (listens ? context.tcpPeers.hasClient(node.id) : node.connected === true);
  };
  const noteWrite = (msg: Msg): void => {
    if (node.doend === true && !replies && msg.payload != null && hasPeer(msg)) isEnding = true;
  };
  return {
    isConnected: (visit) => hasPeer(visit.msg) || !context.isReliedOn(visit),
    admit(visit) {
      noteWrite(visit.msg);
      return visit.msg.payload == null && !replies ? nothingToSend(context, visit) : undefined;
    },
    untrackedInput: noteWrite,
    statusChanged({ fill }) {
      if (listens || fill === "green") isEnding = false;
    },
  };
}

export function shimWebSocketOut(context: ShimContext): Shim {
  const { serverConfig: config }: WebSocketOut = context.node;
  const hasPeer = (msg: Msg): boolean => {
    const session = sessionOf(msg, "websocket");
    if (session !== undefined) return isOpen(config?._clients[String(session)]);
    return config?.isServer ? Object.values(config._clients).some(isOpen) : isOpen(config?.server);
  };
  return {
    isConnected: (visit) => hasPeer(visit.msg) || !context.isReliedOn(visit),
    admit(visit) {
      const isEmpty = !config?.wholemsg && (!("payload" in visit.msg) || visit.msg.payload === "");
      return isEmpty ? nothingToSend(context, visit) : undefined;
    },
  };
}

export function shimUdpOut(context: ShimContext): Shim {
  return {
    // It drops what comes in the first moments after its start, before it has a socket and an input handler.
    isConnected: (visit) => context.node._expectedDoneCount > 0 || !context.isReliedOn(visit),
    admit: (visit) => ("payload" in visit.msg ? undefined : nothingToSend(context, visit)),
  };
}
