// What a port owes to a caller who is waiting for a reply.
import { FaultError } from "../../model/failure.js";
import type { Operation } from "../../store/operations.js";
import { tellCaller } from "./callers.js";
import { StagedMessage } from "../run/staging.js";
import type { Job } from "../port/job.js";
import { replyDeadlineOf, type Caller } from "../message/meta.js";
import type { Port } from "../port/port.js";
import type { Run } from "../run/run.js";

/** A two-way request. It shares no batch, whose reply would be about others too, and whose deadline would be its own. */
export const awaitsReply = ({ meta }: Job): boolean => meta.caller?.wants === "reply";

/** The milliseconds that a run or attempt may take: its port's timeout, or less if the caller has less left. */
export function timeFor(port: Port, { meta }: Job): number {
  const deadline = replyDeadlineOf(meta);
  const left = deadline === undefined ? Infinity : deadline - port.broker.clock.now();
  return Math.min(port.settings.timeout * 1000, left);
}

/** Answers a two-way caller, or passes the duty on to the port that will. @throws FaultError */
export function provideReply(run: Run, caller: Caller): Operation[] {
  const messages = run.staged.filter((staged) => staged instanceof StagedMessage);
  const sent = messages.filter(({ port }) => port.kind === "send");
  const marked = sent.filter(({ port }) => "reply" in port.settings && port.settings.reply === true);
  if (sent.length === 0 && run.reply) return [tellCaller(caller, { reply: run.reply })];

  const candidates = [marked, sent, messages].find(({ length }) => length > 0) ?? [];
  if (candidates.length > 1) {
    const names = candidates.map(({ port }) => `"${port.name}"`).join(", ");
    const description = `The request reached several ports that could reply (${names}). Turn on "reply" in exactly one, and send it one message.`;
    throw new FaultError({ reason: "flow-error", description, final: true });
  }
  if (candidates[0]) {
    candidates[0].message.meta.caller = caller;
    return [];
  }
  const rejected = run.staged.some(({ rejects }) => rejects);
  const description = rejected ? "The request was rejected." : "The request reached nothing that could reply.";
  const failure = {
    reason: rejected ? "rejected" : "no-route",
    code: "",
    description,
    port: run.port.name,
    attempts: 1,
  } as const;
  return [tellCaller(caller, { failure })];
}
