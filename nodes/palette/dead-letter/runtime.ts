import { judgeStatus } from "../../adapters/wire/reply.js";
import { DeadLetter } from "../../engine/failure/dead-letter-port.js";
import { trailOf } from "../../engine/failure/notice-trail.js";
import type { Notice } from "../../engine/failure/notices.js";
import { fragmentOf } from "../../model/address.js";
import { LONGEST_DETAIL, messageOf } from "../../model/failure.js";
import type { Msg } from "../../model/message.js";
import { deadLetterSchema } from "../../settings/dead-letter.js";
import { readSettings } from "../../settings/fields.js";
import type { Node } from "../../wires/node-red.js";
import { behaviourOf } from "../../wires/node-types.js";
import type { RunAtNode, TrackedRun } from "../../wires/tracked-run.js";
import { arriveAtEnd, type Context, type SetUp } from "../context.js";
import { PortNode } from "../port-node.js";

/** What the message itself says of why it has come here. */
function reasonIn(msg: Msg, isAnswer: boolean): string | undefined {
  if (msg.error) return messageOf(msg.error);
  const answer = judgeStatus(msg);
  if (answer) return `${answer.description} ${answer.detail ?? ""}`.trim();
  const { payload } = msg;
  const isText = typeof payload === "string" || Buffer.isBuffer(payload);
  return isAnswer && isText ? String(payload.slice(0, LONGEST_DETAIL)) : undefined;
}

/** Whether a destination on the way to the node has answered a send port's attempt. */
function isAnswered({ tracker }: Context, node: Node, tracked: TrackedRun | undefined): boolean {
  const hasAnswered = ({ node: each, sent, hasRaised }: RunAtNode): boolean =>
    behaviourOf(each).isDestination === true && sent > 0 && !hasRaised && tracker.graph.sendsOnTo(each, node);
  return tracked?.run.isAttempt === true && tracked.atNodes.some(hasAnswered);
}

/** Whether no node has made several messages of the one that the run began with. */
const isUndivided = (tracked: TrackedRun | undefined): boolean =>
  tracked?.atNodes.every(({ sent, received }) => sent <= received) === true;

export const setUp: SetUp = (context, node, config) => {
  const portNode = new PortNode(context, node, config);
  const { settings, problems } = readSettings(deadLetterSchema, config);
  const notify = (notice: Notice): void => {
    const page = context.consoleUrl();
    const link = page && { url: page + fragmentOf({ broker: String(config.broker), trail: trailOf(notice) }) };
    const msg: Msg = { ...notice, payload: { ...notice.payload, ...link } };
    context.tracker.tokens.startFrom(msg, { lineage: { hops: 0, fromNotice: true } });
    node.send([null, msg]);
  };
  const port = portNode.attach(
    problems,
    (broker) => new DeadLetter(broker, settings, { ...portNode.hostFor(0), notify }),
  );
  context.tracker.addressing.set(node, { reads: [], deadLetters: portNode.deadLetters });

  node.on("input", (msg, _send, done) => {
    const origin = arriveAtEnd(context, node, msg);
    if (!origin) return done();
    if (port instanceof Error) return done(port);
    const isAnswer = isAnswered(context, node, origin.tracked);
    const storing = port.reject(msg, origin, reasonIn(msg, isAnswer), {
      isAnswer,
      isUndivided: isUndivided(origin.tracked),
    });
    if (storing) storing.then(() => done(), done);
    else done();
  });
};
