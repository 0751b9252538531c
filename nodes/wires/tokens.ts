import { randomBytes } from "node:crypto";
import { RUN_TOKEN } from "../engine/message/body.js";
import { OUTSIDE, type Origin } from "../engine/run/staging.js";
import type { Msg } from "../model/message.js";
import { RecentMap } from "../model/recent-map.js";
import { FirstOrigins } from "./first-origins.js";
import type { Branch, TrackedRun } from "./tracked-run.js";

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
  private open = new Map<string, Branch>();
  private removals = 0;
  private readonly ended = new RecentMap<string, Ended>(REMEMBERED);
  private readonly firstOrigins = new FirstOrigins();
  /** Where the messages come from whose runs failed only for sending on a kept message. */
  private readonly blameless = new Map<string, Origin>();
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
    return this.open.get(keyOf(msg));
  }

  /** Gives a message back whichever it has lost of its token and a known `_msgid`. */
  refresh(msg: Msg, branch: Branch): void {
    const token = (msg[RUN_TOKEN] ??= msg._msgid);
    if (msg._msgid !== token && msg._msgid && !this.open.has(msg._msgid)) this.remember(msg._msgid, branch);
  }

  /** Gives nothing for a message that no run or route table has handled, as far as is remembered. */
  knownOriginOf(msg: Msg): Branch | Ended | undefined {
    const key = keyOf(msg);
    return this.open.get(key) ?? this.ended.get(key);
  }

  originOf(msg: Msg): Branch | Ended {
    return this.knownOriginOf(msg) ?? this.firstOrigins.of(msg);
  }

  /** For a message that must be ignored: the open run on whose behalf a function node sends it, under that run's `_msgid`. */
  reuserOf(msg: Msg): Branch | undefined {
    if (msg[RUN_TOKEN] === undefined || this.knownOriginOf(msg) !== "ignored") return undefined;
    return this.open.get(msg._msgid ?? "");
  }

  /** The run is about to fail for sending on a kept message. Its own may be kept in turn, and must not fail the next run. */
  markBlameless({ tokens }: TrackedRun): void {
    if (this.blameless.size >= REMEMBERED) this.blameless.clear();
    for (const key of tokens) {
      const { parent, lineage, route } = this.open.get(key) ?? OUTSIDE;
      this.blameless.set(key, { parent, lineage, route });
    }
  }

  /** Lets a kept message of such a run go on as a new one, as that of a run that succeeded does. Says whether it is one. */
  restartIfBlameless(msg: Msg): boolean {
    const origin = this.blameless.get(keyOf(msg));
    if (origin) this.startFrom(msg, origin);
    return origin !== undefined;
  }

  /** Forgets a run that has ended. With `mayReturn` a node may still hold one of its messages, so its outcome is remembered. */
  retire(tracked: TrackedRun, succeeded: boolean, mayReturn: boolean): void {
    for (const key of tracked.tokens) {
      const branch = mayReturn ? this.open.get(key) : undefined;
      if (branch) {
        const { parent, lineage, route } = branch;
        this.ended.set(key, succeeded ? { parent, lineage, route } : "ignored");
      }
      this.open.delete(key);
    }
    // V8 chains each table that a Map has outgrown to the next. Once one is old, that keeps all later ones, and the runs
    // in them, until a full collection. A new Map ends the chain.
    if (++this.removals > 2 * this.open.size + 16) [this.open, this.removals] = [new Map(this.open), 0];
  }

  /** Marks a message that is in no run, but has a route or a party to hand down to the port that it comes to. */
  startFrom(msg: Msg, origin: Origin): void {
    this.ended.set((msg._msgid = msg[RUN_TOKEN] = this.newId()), origin);
  }

  private remember(text: string, branch: Branch): void {
    this.open.set(text, branch);
    branch.tracked.tokens.push(text);
  }
}
