import { RUN_TOKEN } from "../engine/body.js";
import { isRecord, type Msg } from "../model/message.js";
import type { Roster } from "../model/roster.js";
import { describe } from "./describe.js";
import type { Graph } from "./graph.js";
import type { Node, Outputs } from "./node-red.js";
import { detailOf } from "./reports.js";
import type { Trail } from "./trail.js";

const messagesIn = (outputs: unknown): Msg[] => [outputs].flat(2).filter(isRecord);

const isMarked = (msg: Msg): boolean => msg._msgid !== undefined || msg[RUN_TOKEN] !== undefined;

/**
 * Finds out that a node answers with new objects, which belong to no run. Its runs would time out, and each retry would
 * have it act again, so they fail at once and for good.
 */
export class Strays {
  /** It has had messages of no run, whose answers must not be kept back. */
  hasOutsiders = false;
  private passesOn = false;

  constructor(
    private readonly node: Node,
    private readonly follower: { readonly trails: Roster<Trail>; readonly graph: Graph },
  ) {}

  /** Calls `send`, unless these are the answer to a message of a run. */
  screen(outputs: Outputs, send: () => void): void {
    const firstWired = this.node.wires.findIndex((wires) => wires.length > 0);
    const [answer] = messagesIn([outputs].flat()[firstWired]);
    this.passesOn ||= messagesIn(outputs).some(isMarked);
    const isSuspect = answer && !isMarked(answer) && (!this.passesOn || answer.error);
    if (!isSuspect || !this.waiting() || !this.follower.graph.leadsToEnd(this.node)) return send();
    // The message itself may follow at once, behind a notice of progress.
    queueMicrotask(() => {
      const trail = this.passesOn && !answer.error ? undefined : this.waiting();
      if (trail) this.fail(trail, answer);
      if (!trail || this.hasOutsiders) send();
    });
  }

  /** The oldest run that has yet to get a message back from the node. One that has timed out comes last. */
  private waiting(): Trail | undefined {
    const waiting = this.follower.trails.all().filter((trail) => {
      const stay = trail.findStay(this.node);
      return stay && stay.given < stay.taken && !trail.filterTypes.includes(this.node.type);
    });
    return waiting.find(({ run }) => !run.isOverdue) ?? waiting[0];
  }

  private fail(trail: Trail, { error }: Msg): void {
    const { node } = this;
    const description = error
      ? `${describe(node)} reported a failure in msg.error.`
      : `${describe(node)} answered with a new message, which cannot be tied to the one that it got. It has probably done its work, so this is not retried. Set it to keep the message's properties. If it cannot, add "${node.type}" to the broker's filterTypes, and wire its answers into a receive port of their own.`;
    trail.failAt(node, {
      reason: "flow-error",
      description,
      ...(error ? { detail: detailOf(error) } : { final: true }),
    });
  }
}
