import type { Fault, Reason } from "../../model/failure.js";
import type { RetryRule } from "../../settings/broker.js";

/** Another attempt would meet the same content, and the same end. */
const NEVER_RETRIED = new Set<Reason>([
  "malformed",
  "unknown-type",
  "invalid",
  "transform",
  "unauthorized",
  "decrypt",
  "rejected",
  "poison",
]);

export const isRetryable = (fault: Fault): boolean => !fault.final && !NEVER_RETRIED.has(fault.reason);

/** A far server cannot delay a message for more seconds than this. */
const LONGEST_RETRY_AFTER = 86_400;
const LONGEST_WAIT = 365 * 86_400;

/** Seconds to wait after attempt number `attempts`. `chance`, from 0 to 1, adds up to a tenth. */
export function retryWait(rule: RetryRule, attempts: number, chance: number): number {
  const grown = rule.interval === 0 ? 0 : rule.interval * rule.factor ** Math.max(0, attempts - 1);
  return Math.min(grown, rule.maxInterval || LONGEST_WAIT) * (1 + chance / 10);
}

/** The time before which a far server does not want the message again, if it has said so. */
export function earliestRetry({ retryAfter }: Fault, now: number, deadline = Infinity): number | undefined {
  return retryAfter ? Math.min(now + Math.ceil(Math.min(retryAfter, LONGEST_RETRY_AFTER) * 1000), deadline) : undefined;
}

/** Where a message stands in its retry rule. */
interface Progress {
  /** How many attempts count as spent. */
  attempts: number;
  /** How many seconds of the wait for the next have passed. */
  waited: number;
}

/** Counts as spent the attempts that would have followed within `seconds`, had each been made on time. */
export function catchUp(rule: RetryRule, attempts: number, seconds: number): Progress {
  if (seconds <= 0 || rule.retries === Infinity) return { attempts, waited: 0 };
  while (attempts <= rule.retries) {
    const wait = retryWait(rule, attempts, 0);
    if (wait > seconds) break;
    const waitsAlike = wait === retryWait(rule, attempts + 1, 0);
    const missed = waitsAlike ? Math.min(Math.floor(seconds / wait), rule.retries + 1 - attempts) : 1;
    attempts += missed;
    seconds -= missed * wait;
  }
  return { attempts, waited: seconds };
}

/** When an attempt failed, and what else decides the time of the next. */
export interface Timing {
  now: number;
  /** A random number from 0 to 1, which spreads the waits of different messages. */
  chance: number;
  /** When the rule had this attempt due, if it is a retry. */
  retryAt?: number;
  /** The seconds for which the port held the message back from a dead destination. They count toward its retries. */
  heldFor?: number;
  /** The next attempt is due no later than this, whatever the rule says. */
  retryBy?: number;
}

export interface Situation extends Timing {
  /** How many attempts have been made, with the one that has just failed. */
  attempts: number;
  rule: RetryRule;
  /** When a two-way caller stops waiting. */
  deadline?: number;
  hasBackup: boolean;
  /** Its port is ordered and set to `stop`. */
  stopsLane: boolean;
  /** Its failure is to be routed, and a dead-letter node would take it. */
  hasDeadLetter: boolean;
}

export interface Retry {
  kind: "retry";
  due: number;
  /** The far server has asked that the retry not be brought forward past this time. */
  notBefore?: number;
}

/** `route` makes an error message of it. `attempts` counts those that are spent. */
export type Step = { attempts: number } & (Retry | { kind: "backup" | "route" | "suspend" });

/** Decides what becomes of a message that has failed. */
export function nextStep(fault: Fault, situation: Situation): Step {
  const { now, rule, retryAt = 0, retryBy = Infinity, deadline = Infinity } = situation;
  const mayGoOn = now < deadline && isRetryable(fault);
  // A message that was held back has missed attempts, and must reach its backup no later than if it had made them.
  const { attempts, waited } = catchUp(rule, situation.attempts, mayGoOn ? (situation.heldFor ?? 0) : 0);
  const retry = (time: number, spent: number): Step => {
    const notBefore = earliestRetry(fault, now, deadline);
    return {
      kind: "retry",
      attempts: spent,
      due: Math.max(Math.min(time, deadline, retryBy), notBefore ?? 0),
      notBefore,
    };
  };
  // An attempt that was brought forward is an extra one: it is not counted, and the retry stays due when it was.
  if (mayGoOn && now < retryAt) return retry(retryAt, situation.attempts - 1);
  if (mayGoOn && attempts <= rule.retries)
    return retry(now + Math.ceil((retryWait(rule, attempts, situation.chance) - waited) * 1000), attempts);
  if (mayGoOn && situation.hasBackup) return { kind: "backup", attempts };
  const routed = situation.hasDeadLetter && !situation.stopsLane && fault.reason !== "poison" && !fault.setAside;
  return { kind: routed ? "route" : "suspend", attempts };
}
