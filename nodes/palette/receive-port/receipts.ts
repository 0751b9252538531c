import { RUN_TOKEN } from "../../engine/message/body.js";
import type { Receipt } from "../../engine/receive/callers.js";
import { isRecord, type Msg } from "../../model/message.js";
import type { Node } from "../../wires/node-red.js";
import type { Context } from "../context.js";

export type Answer = (msg: Msg, receipt: Receipt) => void;

interface Response {
  status(code: unknown): Response;
  set(headers: unknown): Response;
  send(body: unknown): void;
}

/** The port has been deleted, but its HTTP caller must still hear that the message was stored. */
function answerDirectly({ res, statusCode, headers = {}, payload }: Msg): void {
  const response = isRecord(res) ? (res._res as (Response & { headersSent: boolean }) | undefined) : undefined;
  if (response?.headersSent === false) response.status(statusCode).set(headers).send(payload);
}

/** A receipt is the incoming message with the answer in it. The sender's own object stays as it was. */
export function receiptMessage(msg: Msg, { statusCode, payload, contentType }: Receipt): Msg {
  const receipt: Msg = Object.assign({}, msg, { statusCode, payload });
  if (contentType !== undefined) receipt.headers = { "content-type": contentType };
  else if (receipt.headers !== undefined) delete receipt.headers;
  if (receipt[RUN_TOKEN] !== undefined) {
    delete receipt[RUN_TOKEN];
    delete receipt._msgid;
  }
  return receipt;
}

/** A receipt that is ready during a deploy goes out afterwards, from the node that then has its node's id. */
export function sendReceipt({ RED, tracker }: Context, node: Node, receipt: Msg, closed: boolean): void {
  if (!closed && !tracker.deploys.inProgress) return node.send([null, receipt]);
  tracker.deploys.after(() => {
    const successor = RED.nodes.getNode(node.id);
    if (successor) successor.send([null, receipt]);
    else answerDirectly(receipt);
  });
}
