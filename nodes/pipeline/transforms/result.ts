// What a transform's result does to its message, in a flow and in a preview alike.
import { setPayload } from "../../model/labels.js";
import { propertyFollowsType } from "../../model/message-type.js";
import type { Msg } from "../../model/message.js";
import type { TransformResult } from "./transform.js";

function setType(msg: Msg, type: string): void {
  const esb = { ...msg.esb };
  if (propertyFollowsType(esb)) esb.properties = { ...esb.properties, MessageType: type };
  msg.esb = { ...esb, type };
}

export function adoptResult(msg: Msg, result: TransformResult | undefined): void {
  if (!result) return;
  setPayload(msg, result.payload, result.charset);
  if (result.type !== undefined) setType(msg, result.type);
  if (result.context) msg.esb = { ...msg.esb, context: { ...msg.esb?.context, ...result.context } };
}
