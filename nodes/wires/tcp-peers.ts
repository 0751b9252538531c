import { isRecord } from "../model/message.js";
import type { NodeRed, Status } from "./node-red.js";

interface StatusEvent {
  id: string;
  status?: Status & { event?: string; _session?: unknown };
}

/** Who is connected to the core TCP nodes. They keep their sockets to themselves, and tell only in their statuses. */
export class TcpPeers {
  private readonly texts = new Map<string, string | undefined>();
  private readonly sessions = new Set<unknown>();

  constructor({ events }: NodeRed) {
    events.on("node-status", ({ id, status }: StatusEvent) => {
      if (!status) return void this.texts.delete(id);
      this.texts.set(id, status.text);
      const { _session: session, event, fill } = status;
      if (!isRecord(session) || session.type !== "tcp") return;
      if (event === "connect" || fill === "green") this.sessions.add(session.id);
      else this.sessions.delete(session.id);
    });
  }

  /** For a `tcp out` node that listens. In every language, its status is a text around the number of its clients. */
  hasClient(nodeId: string): boolean {
    return /[1-9]/.test(this.texts.get(nodeId) ?? "");
  }

  /** Whether this connection of a `tcp in` node is open, or with no id, any. */
  hasSession(id: unknown): boolean {
    return id === undefined ? this.sessions.size > 0 : this.sessions.has(id);
  }
}
