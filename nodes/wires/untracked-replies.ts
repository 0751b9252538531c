import { isRecord, type Msg } from "../model/message.js";
import type { LinkedList } from "../model/linked-list.js";
import { adviceOnUntrackedReply } from "./advice.js";
import { describe } from "./describe.js";
import type { Graph } from "./graph.js";
import type { Node, Outputs } from "./node-red.js";
import { detailOf } from "./reported-failures.js";
import type { Tokens } from "./tokens.js";
import type { TrackedRun, Visit } from "./tracked-run.js";

/** How long an answer may take after the node has said that it is done, at most. */
const REPLY_TIMEOUT_MS = 5000;
/** A message with an unknown id may have gone into the node before any run did, so the run's own gets this long to follow it. */
const GRACE_MS = 1000;
/** One untracked message that comes out again shows that the node passes messages on, so the first few ids are enough. */
const MAX_UNTRACKED_IDS = 1000;

const messagesIn = (outputs: unknown): Msg[] => [outputs].flat(2).filter(isRecord);

/**
 * Finds out that a node answers with new objects, which belong to no run. Its runs would time out, and each retry would
 * have it act again, so they fail at once and for good.
 */
export class UntrackedReplies {
  /** The ids of the messages that the node has received outside any run. Their answers must not be kept back. */
  private readonly untrackedIds = new Set<unknown>();
  private passesOn = false;
  /** The first answers with an id that were kept back. They may yet turn out to be messages that went in before any run. */
  private readonly keptBack: (() => void)[] = [];

  constructor(
    private readonly node: Node,
    private readonly host: {
      readonly openRuns: LinkedList<TrackedRun>;
      readonly graph: Graph;
      readonly tokens: Tokens;
    },
  ) {}

  untrackedInput({ _msgid: id }: Msg): void {
    if (this.untrackedIds.size < MAX_UNTRACKED_IDS) this.untrackedIds.add(id ?? null);
  }

  /** For a visit that the node says is done. Keeps it open for a while if an answer is still owed, and says so. */
  awaitAnswer(visit: Visit): boolean {
    const { atNode, branch } = visit;
    const { tracked } = branch;
    const isOwed = atNode.visits?.has(visit) && atNode.visits.size <= atNode.received - atNode.sent;
    if (!isOwed || tracked.filterTypes.includes(this.node.type) || !this.host.graph.leadsToEnd(this.node)) return false;
    visit.endsOn = "send";
    const timeoutMs = Math.min(REPLY_TIMEOUT_MS, (tracked.run.port.settings.timeout * 1000) / 2);
    const timer = setTimeout(() => tracked.leave(visit), timeoutMs).unref();
    visit.onLeave.push(() => clearTimeout(timer));
    return true;
  }

  /** Calls `send`, unless the outputs are the node's untracked reply to a run's message, which fails that run. */
  filterSend(outputs: Outputs, send: () => void): void {
    if (this.host.openRuns.size === 0 && this.keptBack.length === 0) return send();
    const firstWired = this.node.wires.findIndex((wires) => wires.length > 0);
    const [answer] = messagesIn([outputs].flat()[firstWired]);
    this.passesOn ||= messagesIn(outputs).some((msg) => this.cameIn(msg));
    if (this.passesOn) for (const release of this.keptBack.splice(0)) release();
    const hasId = answer?._msgid !== undefined;
    const isCleared = (): boolean => this.passesOn && (hasId || !answer?.error);
    if (!answer || isCleared() || this.cameIn(answer) || !this.waiting()) return send();
    if (!this.host.graph.leadsToEnd(this.node)) return send();
    const decide = (): void => {
      const tracked = isCleared() ? undefined : this.waiting();
      if (tracked) this.fail(tracked, answer);
      if (!tracked || this.untrackedIds.size > 0) send();
      else if (hasId && this.keptBack.length < MAX_UNTRACKED_IDS) this.keptBack.push(send);
    };
    // The message itself may follow at once, behind a notice of progress.
    if (hasId) setTimeout(decide, GRACE_MS);
    else queueMicrotask(decide);
  }

  private cameIn(msg: Msg): boolean {
    return this.host.tokens.knownOriginOf(msg) !== undefined || this.untrackedIds.has(msg._msgid);
  }

  /** The oldest run that has yet to get a message back from the node. One that has timed out comes last. */
  private waiting(): TrackedRun | undefined {
    const waiting = this.host.openRuns.all().filter((tracked) => {
      const atNode = tracked.findAt(this.node);
      return atNode && atNode.sent < atNode.received && !tracked.filterTypes.includes(this.node.type);
    });
    return waiting.find(({ run }) => !run.isOverdue) ?? waiting[0];
  }

  private fail(tracked: TrackedRun, { error }: Msg): void {
    const { node } = this;
    const description = error
      ? `${describe(node)} reported a failure in msg.error.`
      : `${describe(node)} answered with a new message, which cannot be tied to the one that it got. ${adviceOnUntrackedReply(node)}`;
    tracked.failAt(node, {
      reason: "flow-error",
      description,
      ...(error ? { detail: detailOf(error) } : { final: true }),
    });
  }
}
