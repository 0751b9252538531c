// `switch` never calls `done`. It queues its messages, and for each in turn it sends (perhaps nothing), raises an error,
// or only warns that its expression failed.
import { isRecord } from "../../model/message.js";
import type { Shim, ShimContext } from "../behaviour.js";
import { readsOfJsonata } from "../jsonata-reads.js";
import type { Node } from "../node-red.js";
import type { Visit } from "../tracked-run.js";

interface Switch extends Node {
  property?: unknown;
  propertyType?: string;
  rules?: { v?: unknown; vt?: string; v2?: unknown; v2t?: string }[];
}

/** A switch that has been silent for this long holds only the parts of a sequence that is not complete. */
const SILENCE_MS = 1000;

export function switchReads({ property: subject, propertyType, rules = [] }: Switch, property: string): boolean {
  const reads = (value: unknown, type: string | undefined): boolean => {
    if (type === "msg") return String(value).split(/[.[]/)[0] === property;
    const isExpression = type === "jsonata" && isRecord(value) && typeof value.ast === "function";
    return isExpression && readsOfJsonata((value.ast as () => unknown)()).some(([name]) => name === property);
  };
  return reads(subject, propertyType) || rules.some(({ v, vt, v2, v2t }) => reads(v, vt) || reads(v2, v2t));
}

export function shimSwitch(context: ShimContext): Shim {
  /** In step with the node's own queue, so a message that belongs to no run has a place as well. */
  const queue: (Visit | undefined)[] = [];
  let turns = 0;
  const next = (): void => {
    turns++;
    const visit = queue.shift();
    visit?.branch.tracked.leave(visit);
  };
  // A busy event loop can make the timer fire just before the node's next turn, so silence is checked one turn later.
  const silence = setTimeout(() => {
    const before = turns;
    setImmediate(() => {
      if (turns !== before) silence.refresh();
      else while (queue.length > 0) next();
    });
  }, SILENCE_MS).unref();
  const add = (visit?: Visit): undefined => {
    turns++;
    queue.push(visit);
    silence.refresh();
  };
  return {
    admit: add,
    untrackedInput: () => add(),
    sent: next,
    raised: next,
    warned(detail) {
      if (queue[0]) context.fail(queue[0], "could not evaluate its expression.", { detail });
      next();
    },
  };
}
