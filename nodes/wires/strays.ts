import { OUTSIDE } from "../engine/run/handover.js";
import { isRecord, type Msg } from "../model/message.js";
import type { LinkedList } from "../model/linked-list.js";
import { adviceOnStrays } from "./advice.js";
import { describe } from "./describe.js";
import type { Graph } from "./graph.js";
import type { Node, Outputs } from "./node-red.js";
import { detailOf } from "./reports.js";
import type { Tokens } from "./tokens.js";
import type { Trail, Visit } from "./trail.js";

/** How long an answer may take after the node has said that it is done, at most. */
const ANSWER_PATIENCE_MS = 5000;
/** A message with an id that is not known may have gone in before any run. This is how long the run's own has to follow. */
const DOUBT_MS = 1000;
/** One of them coming out again shows that the node passes messages on, so the first few are enough. */
const OUTSIDERS_REMEMBERED = 1000;

const messagesIn = (outputs: unknown): Msg[] => [outputs].flat(2).filter(isRecord);

/**
 * Finds out that a node answers with new objects, which belong to no run. Its runs would time out, and each retry would
 * have it act again, so they fail at once and for good.
 */
export class Strays {
  /** The ids of messages of no run that it has had. Their answers must not be kept back. */
  private readonly outsiders = new Set<unknown>();
  private passesOn = false;
  /** The first answers with an id that were kept back. They may yet turn out to be messages that went in before any run. */
  private readonly keptBack: (() => void)[] = [];

  constructor(
    private readonly node: Node,
    private readonly follower: { readonly trails: LinkedList<Trail>; readonly graph: Graph; readonly tokens: Tokens },
  ) {}

  outsider({ _msgid: id }: Msg): void {
    if (this.outsiders.size < OUTSIDERS_REMEMBERED) this.outsiders.add(id ?? null);
  }

  /** For a visit that the node says is done. Keeps it open for a while if an answer is still owed, and says so. */
  awaitAnswer(visit: Visit): boolean {
    const { stay, branch } = visit;
    const { trail } = branch;
    const isOwed = stay.visits?.has(visit) && stay.visits.size <= stay.taken - stay.given;
    if (!isOwed || trail.filterTypes.includes(this.node.type) || !this.follower.graph.leadsToEnd(this.node))
      return false;
    visit.endsOn = "send";
    const patience = Math.min(ANSWER_PATIENCE_MS, (trail.run.port.settings.timeout * 1000) / 2);
    const timer = setTimeout(() => trail.leave(visit), patience).unref();
    visit.onLeave.push(() => clearTimeout(timer));
    return true;
  }

  /** Calls `send`, unless these are the answer to a message of a run. */
  screen(outputs: Outputs, send: () => void): void {
    if (this.follower.trails.size === 0 && this.keptBack.length === 0) return send();
    const firstWired = this.node.wires.findIndex((wires) => wires.length > 0);
    const [answer] = messagesIn([outputs].flat()[firstWired]);
    this.passesOn ||= messagesIn(outputs).some((msg) => this.cameIn(msg));
    if (this.passesOn) for (const release of this.keptBack.splice(0)) release();
    const hasId = answer?._msgid !== undefined;
    const isCleared = (): boolean => this.passesOn && (hasId || !answer?.error);
    if (!answer || isCleared() || this.cameIn(answer) || !this.waiting()) return send();
    if (!this.follower.graph.leadsToEnd(this.node)) return send();
    const decide = (): void => {
      const trail = isCleared() ? undefined : this.waiting();
      if (trail) this.fail(trail, answer);
      if (!trail || this.outsiders.size > 0) send();
      else if (hasId && this.keptBack.length < OUTSIDERS_REMEMBERED) this.keptBack.push(send);
    };
    // The message itself may follow at once, behind a notice of progress.
    if (hasId) setTimeout(decide, DOUBT_MS);
    else queueMicrotask(decide);
  }

  private cameIn(msg: Msg): boolean {
    return this.follower.tokens.sourceOf(msg) !== OUTSIDE || this.outsiders.has(msg._msgid);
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
      : `${describe(node)} answered with a new message, which cannot be tied to the one that it got. ${adviceOnStrays(node)}`;
    trail.failAt(node, {
      reason: "flow-error",
      description,
      ...(error ? { detail: detailOf(error) } : { final: true }),
    });
  }
}
