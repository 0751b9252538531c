// The receipt output of a receive port.
import { receiptOf } from "../../adapters/http/receipt.js";
import { RUN_TOKEN } from "../../engine/message/body.js";
import { isRecord, type Msg } from "../../model/message.js";
import type { SenderOutcome } from "../../model/source.js";
import type { Node } from "../../wires/node-red.js";
import type { Context } from "../context.js";

/** The part of Express's response that `http in` puts under `msg.res._res`. */
interface Response {
  headersSent: boolean;
  status(code: unknown): Response;
  set(headers: unknown): Response;
  send(body: unknown): void;
}

/** The port has been deleted, but its HTTP caller must still hear that the message was stored. */
function answerDirectly({ res, statusCode, headers = {}, payload }: Msg): void {
  const response = isRecord(res) ? (res._res as Response | undefined) : undefined;
  if (response?.headersSent === false) response.status(statusCode).set(headers).send(payload);
}

/** A receipt is the incoming message with the answer in it. The sender's own object stays as it was. */
function receiptMessage(msg: Msg, outcome: SenderOutcome): Msg {
  const { statusCode, payload, contentType } = receiptOf(outcome);
  const receipt: Msg = Object.assign({}, msg, { statusCode, payload });
  if (contentType !== undefined) receipt.headers = { "content-type": contentType };
  else if (receipt.headers !== undefined) delete receipt.headers;
  // The run that sent the message has been committed, so its receipt is no part of that run.
  if (receipt[RUN_TOKEN] !== undefined) {
    delete receipt[RUN_TOKEN];
    delete receipt._msgid;
  }
  return receipt;
}

/** A receipt that is ready during a deploy goes out afterwards, from the node that then has its node's id. */
export function receiptSender({ RED, tracker }: Context, portNode: { node: Node; closed: boolean }) {
  const { node } = portNode;
  return (msg: Msg, outcome: SenderOutcome): void => {
    const receipt = receiptMessage(msg, outcome);
    if (!portNode.closed && !tracker.deploys.inProgress) return node.send([null, receipt]);
    tracker.deploys.after(() => {
      const successor = RED.nodes.getNode(node.id);
      if (successor) successor.send([null, receipt]);
      else answerDirectly(receipt);
    });
  };
}
