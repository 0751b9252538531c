// A batch is a list that the transports, and most nodes on the wires, write as JSON. So its members cannot be bytes.
import { types } from "node:util";
import type { Msg } from "../../model/message.js";
import { bytesInJson } from "../../model/payload.js";
import { charsetOf, declaredEncodingOf, encodingOf } from "../../model/labels.js";
import { decodeStrict, looksBinary } from "../../model/text.js";

/** A message's payload as a member of a batch. Bytes become their text, also where that is labelled as other than UTF-8. */
export function batchMemberOf(msg: Msg): unknown {
  const { payload } = msg;
  if (!types.isUint8Array(payload)) return types.isAnyArrayBuffer(payload) ? bytesInJson(payload) : payload;
  // UTF-8 is always a candidate, since the flow may have replaced the bytes that the charset was sent with.
  const encoding = encodingOf(payload, {
    setting: "utf-8",
    declared: declaredEncodingOf(payload),
    charset: charsetOf(msg),
  });
  const text = encoding && decodeStrict(payload, encoding);
  return text === undefined || looksBinary(text) ? { base64: Buffer.from(payload).toString("base64") } : text;
}
