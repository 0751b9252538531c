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

/** Whether the rule gives the message another attempt, when `attempts` have been spent. */
export const getsRetry = (fault: Fault, rule: RetryRule, attempts: number): boolean =>
  isRetryable(fault) && attempts <= rule.retries;

/** A far server cannot park a message for longer than this. */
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

export interface Situation {
  now: number;
  chance: number;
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

export type Step = { kind: "retry"; due: number; notBefore?: number } | { kind: "backup" | "route" | "suspend" };

/** Decides what becomes of a message that has failed. */
export function nextStep(fault: Fault, situation: Situation): Step {
  const { now, attempts, rule, deadline = Infinity } = situation;
  if (now < deadline && getsRetry(fault, rule, attempts)) {
    const due = Math.min(now + Math.ceil(retryWait(rule, attempts, situation.chance) * 1000), deadline);
    const notBefore = earliestRetry(fault, now, deadline);
    return { kind: "retry", due: Math.max(due, notBefore ?? 0), notBefore };
  }
  if (now < deadline && isRetryable(fault) && situation.hasBackup) return { kind: "backup" };
  const routed = situation.hasDeadLetter && !situation.stopsLane && fault.reason !== "poison";
  return { kind: routed ? "route" : "suspend" };
}
