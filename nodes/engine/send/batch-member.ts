// A batch is a list that the transports, and many nodes on the wires, write as JSON, which has no bytes.
import { isDeepStrictEqual, types } from "node:util";
import type { Msg } from "../../model/message.js";
import { bytesInJson } from "../../model/payload.js";
import { charsetOf, declaredEncodingOf, encodingOf } from "../../model/labels.js";
import { decodeStrict, looksBinary } from "../../model/text.js";

/** A message's payload in a batch's JSON. Bytes become their text, also where that is labelled as other than UTF-8. */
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

/**
 * A batch for the wires, where a function or a database node needs the bytes themselves. A node that writes the list as
 * JSON gives what a transport would.
 */
export function batchOnWires(members: Msg[]): unknown[] {
  const payloads = members.map(({ payload }) => payload);
  if (!payloads.some(types.isUint8Array)) return payloads;

  function toJSON(this: unknown[]): unknown[] {
    // A member's labels hold only while the flow has left its bytes in their place.
    return Array.from(this, (payload, index) =>
      batchMemberOf(isDeepStrictEqual(payload, payloads[index]) ? { ...members[index], payload } : { payload }),
    );
  }
  // Node-RED's copy of a list, like `filter` and `map`, is made by its constructor. A class will not do, since Node-RED 5
  // calls that without `new`.
  function newBatch(): unknown[] {
    return Object.defineProperties([], { constructor: { value: newBatch }, toJSON: { value: toJSON } });
  }
  Object.defineProperty(newBatch, Symbol.species, { value: newBatch });
  return Object.assign(newBatch(), payloads);
}
