import type { Clock } from "../../model/clock.js";
import type { Fault } from "../../model/failure.js";
import { replyDeadlineOf } from "../message/caller.js";
import type { Job } from "../port/job.js";
import { POISON_AFTER } from "../port/quarantine.js";

/** A message that has passed through more ports than this is taken to be in a loop. */
const MAX_HOPS = 100;

/** Why a claimed message must fail without being run or sent, if it must. */
export function faultBeforeRunning({ meta, message }: Job, clock: Clock): Fault | undefined {
  if (meta.damaged) return { reason: "poison", description: "The store's record of this message is damaged." };
  if (message.crashes >= POISON_AFTER) {
    const description = `The process died ${message.crashes} times while this message was in flight.`;
    return { reason: "poison", description };
  }
  if (meta.hops > MAX_HOPS) {
    return { reason: "poison", description: `The message has passed through ${MAX_HOPS} ports: they form a loop.` };
  }
  const deadline = replyDeadlineOf(meta);
  if (deadline !== undefined && deadline <= clock.now()) {
    return {
      reason: "timeout",
      description: "The caller's timeout passed before the request was delivered.",
      final: true,
    };
  }
  return undefined;
}
