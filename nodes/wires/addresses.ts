// What nodes read of a message, as their settings say. A batch's address is made of that. Whatever cannot be told for
// sure counts as read.
import type { AddressPart } from "../engine/message/address.js";
import { isRecord, type Msg } from "../model/message.js";
import { fromMessage, readsOfJsonata } from "./jsonata-reads.js";
import type { Node, NodeConfig, NodeRed } from "./node-red.js";

/** A setting with its type, such as `msg`, `flow` or `jsonata`. */
interface TypedInput {
  value: unknown;
  type: unknown;
}

/** Text is a `msg` path as Node-RED spells it. */
export type Read = string | TypedInput | AddressPart;

export const WHOLE_MESSAGE: Read = [];

/** A path such as `urls[msg.topic]` has other paths among its steps. */
const nestedIn = (steps: unknown[]): string[][] => steps.filter(Array.isArray).flatMap(pathsIn);

function pathsIn(steps: unknown[]): string[][] {
  const end = steps.findIndex(Array.isArray);
  return [fromMessage(steps.slice(0, end < 0 ? undefined : end).map(String)), ...nestedIn(steps)];
}

export function partsOf(read: Read, { util }: NodeRed, node: Node): AddressPart[] {
  if (typeof read === "function" || Array.isArray(read)) return [read];
  const { value, type } = typeof read === "string" ? { value: read, type: "msg" } : read;
  if (typeof value !== "string" || value === "") return [];
  try {
    if (type === "jsonata") return readsOfJsonata(util.prepareJSONataExpression(value, node).ast());
    if (type === "msg") return pathsIn(util.normalisePropertyExpression(value));
    return type === "flow" || type === "global" ? nestedIn(util.normalisePropertyExpression(value)) : [];
  } catch {
    return [[]];
  }
}

/** These differ from message to message as a rule, and other people's nodes have no use for them unless told to. */
const BOOKKEEPING = ["esb", "req", "amqp", "parts"];

const flowsOwn = (msg: Msg): unknown => Object.entries(msg).filter(([name]) => !BOOKKEEPING.includes(name));

/** For a node of which it is not known what it reads. */
export function readsOfAnyNode(config: NodeConfig): Read[] {
  const settings = JSON.stringify(config);
  return [flowsOwn, ...BOOKKEEPING.filter((name) => new RegExp(`"${name}"|\\b${name}[.[]`).test(settings))];
}

export function readsOfMustache(template: unknown): Read[] {
  const text = String(template);
  // It chooses other delimiters.
  if (/\{\{\s*=/.test(text)) return [WHOLE_MESSAGE];
  return [...text.matchAll(/\{\{\s*[&#^]?\s*([^\s{}!/>][^{}]*)\}\}/g)].map(([, name = ""]) => name.trim().split("."));
}

export const recordsIn = (list: unknown): Record<string, unknown>[] =>
  Array.isArray(list) ? list.filter(isRecord) : [];

/** The rules that test a message's place in its sequence. */
const SEQUENCE_RULES = ["head", "tail", "index"];

export const readsOfSwitch = ({ property, propertyType = "msg", rules }: NodeConfig): Read[] => [
  { value: property, type: propertyType },
  ...recordsIn(rules).flatMap(({ t, v, vt, v2, v2t }) => [
    { value: v, type: vt },
    { value: v2, type: v2t },
    ...(SEQUENCE_RULES.includes(String(t)) ? ["parts"] : []),
  ]),
];

export const readsOfChange = ({ rules }: NodeConfig): Read[] =>
  recordsIn(rules).flatMap(({ t, p, pt = "msg", from, fromt, to, tot }) => [
    // Of a path that is only written to, as of one into the context, it reads just the paths inside.
    { value: p, type: t === "set" || t === "delete" ? "flow" : pt },
    { value: to, type: t === "move" ? "flow" : tot },
    { value: from, type: fromt },
  ]);

export function readsOfTemplate({ template, syntax }: NodeConfig): Read[] {
  // With no template of its own it takes one from the message.
  if (syntax === "plain") return template ? [] : ["template"];
  return template ? readsOfMustache(template) : [WHOLE_MESSAGE];
}
