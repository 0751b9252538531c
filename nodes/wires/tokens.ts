import { randomBytes } from "node:crypto";
import { RUN_TOKEN } from "../engine/message/body.js";
import { OUTSIDE, type Origin } from "../engine/run/staging.js";
import type { Msg } from "../model/message.js";
import type { Branch, TokenEntry, TrackedRun } from "./tracked-run.js";

/** How many tokens of ended runs are remembered, at least. A message from a run before those is stored as new. */
const REMEMBERED = 50_000;

/** What is remembered of an ended run: where a late message comes from, or that it must be ignored. */
type Ended = Origin | "ignored";

const keyOf = (msg: Msg): string => (typeof msg[RUN_TOKEN] === "string" ? msg[RUN_TOKEN] : (msg._msgid ?? ""));

/**
 * Finds the run of a message: by its token, or else by `_msgid`. Between them they survive a function node that makes
 * a new object, which keeps only `_msgid`, and a split, which changes only that.
 */
export class Tokens {
  private readonly open = new Map<string, TokenEntry>();
  private ended = new Map<string, Ended>();
  private endedBefore = new Map<string, Ended>();
  private prefix = "";
  private counter = Infinity;

  /** An id that is never used again, in the form of Node-RED's own. Random bytes for each would cost about 2 microseconds. */
  newId(): string {
    if (this.counter > 0xfffff) {
      this.prefix = randomBytes(6).toString("hex").slice(1);
      this.counter = 0x10000;
    }
    return this.prefix + (this.counter++).toString(16);
  }

  /** Makes the message the first of a branch. */
  issue(msg: Msg, branch: Branch): void {
    this.remember((msg._msgid = msg[RUN_TOKEN] = this.newId()), branch);
  }

  find(msg: Msg): Branch | undefined {
    return this.open.get(keyOf(msg))?.branch;
  }

  /** Gives a message back whichever it has lost of its token and a known `_msgid`. */
  refresh(msg: Msg, branch: Branch): void {
    const token = (msg[RUN_TOKEN] ??= msg._msgid);
    if (msg._msgid !== token && msg._msgid && !this.open.has(msg._msgid)) this.remember(msg._msgid, branch);
  }

  originOf(msg: Msg): Branch | Ended {
    const key = keyOf(msg);
    return this.open.get(key)?.branch ?? this.ended.get(key) ?? this.endedBefore.get(key) ?? OUTSIDE;
  }

  /** Forgets a run that has ended. With `mayReturn` a node may still hold one of its messages, so its outcome is remembered. */
  retire(tracked: TrackedRun, succeeded: boolean, mayReturn: boolean): void {
    for (const key of tracked.tokens) {
      if (mayReturn && key.branch) {
        const { parent, lineage, route } = key.branch;
        this.markEnded(key.text, succeeded ? { parent, lineage, route } : "ignored");
      }
      key.branch = undefined;
      this.open.delete(key.text);
    }
  }

  /** Marks a message that is in no run, but has a route or a party to hand down to the port that it comes to. */
  startFrom(msg: Msg, origin: Origin): void {
    this.markEnded((msg._msgid = msg[RUN_TOKEN] = this.newId()), origin);
  }

  private remember(text: string, branch: Branch): void {
    const key = { text, branch };
    this.open.set(text, key);
    branch.tracked.tokens.push(key);
  }

  private markEnded(key: string, ended: Ended): void {
    if (this.ended.size >= REMEMBERED) [this.endedBefore, this.ended] = [this.ended, new Map()];
    this.ended.set(key, ended);
  }
}
