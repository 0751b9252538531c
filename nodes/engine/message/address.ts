// A batch has only the values that its members have in common. So that no node misses one, all that the nodes on its way
// read, its address, must be the same for all members.
import { hash } from "node:crypto";
import { withoutContent } from "../../model/labels.js";
import { isPlainObject, type Msg } from "../../model/message.js";
import { decode, encode } from "../../store/codec.js";
import { esbOf, type Meta } from "./meta.js";

/** The names that lead to a value of `msg`, or a function that picks one. With no names it is the whole message. */
export type AddressPart = string[] | ((msg: Msg) => unknown);

/** A list, or anything else that a batch keeps whole or not at all, counts as a whole. */
function valueAt(msg: Msg, names: string[]): [depth: number, value: unknown] {
  let [depth, value]: [number, unknown] = [0, msg];
  // A later port, too, keeps these whole or not at all.
  const isWhole = names[0] === "esb" && (names[1] === "failure" || names[1] === "group");
  for (const name of isWhole ? names.slice(0, 2) : names) {
    if (!isPlainObject(value)) break;
    [depth, value] = [depth + 1, Object.hasOwn(value, name) ? value[name] : undefined];
  }
  return [depth, value];
}

/** A run moves these members of `msg` into the context as it starts. */
const MOVED_BY_RUN = ["statusCode", "error"];

/** Where a value in the context may be before it is moved there. An error message has the former properties there. */
function withSources(part: AddressPart): AddressPart[] {
  if (typeof part === "function") return [part];
  const [first, second = "context", ...inContext] = part;
  if (first !== "esb" || second !== "context") return [part];
  const moved = MOVED_BY_RUN.filter((name) => name === (inContext[0] ?? name));
  return [part, ["esb", "properties", ...inContext], ...moved.map((name) => [name])];
}

/** It is the same for messages that have the same values at the address. Payload, ids and type are the batch's own. */
export function addressKeyOf(address: AddressPart[], body: Uint8Array, meta: Meta): string {
  if (address.length === 0) return "";
  const esb = { ...esbOf({ id: "", trace: "" }, meta, "", 0), type: undefined };
  const msg = { ...withoutContent(decode<Msg>(body)), esb };
  const values = address
    .flatMap(withSources)
    .map((part) => (typeof part === "function" ? part(msg) : valueAt(msg, part)));
  return hash("sha256", encode(values), "base64");
}
