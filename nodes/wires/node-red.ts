// The part of Node-RED's runtime API that this package uses. Members with a leading underscore are Node-RED's own.
import type { EventEmitter } from "node:events";
import type { Server } from "node:http";
import type { Express, RequestHandler } from "express";
import type { Msg } from "../model/message.js";

/** One message for the first output, or what each output gets. */
export type Outputs = Msg | (Msg | Msg[] | null | undefined)[];
export type Send = (msg: Outputs) => void;
export type Done = (error?: unknown) => void;

export interface Status {
  fill?: "red" | "green" | "yellow" | "blue" | "grey";
  shape?: "ring" | "dot";
  text?: string;
}

/** A node as it stands in the flow file. */
export interface NodeConfig {
  id: string;
  type: string;
  z?: string;
  name?: string;
  /** Disabled. */
  d?: boolean;
  [setting: string]: unknown;
}

/** A running tab or subflow instance. */
export interface Flow {
  parent?: Flow;
  /** The node that stands for a subflow instance in its parent. */
  node?: Node;
  catchNodes?: (Node & { scope?: string[] | "group" | null })[];
  groups?: Record<string, { g?: string }>;
  completeNodeMap?: Record<string, Node[]>;
  getNode(id: string): Node | undefined;
}

export interface Node {
  id: string;
  type: string;
  name?: string;
  z?: string;
  g?: string;
  wires: string[][];
  credentials?: Record<string, string | undefined>;
  /** Inside a subflow instance: the node's id in the subflow's definition. */
  _alias?: string;
  _flow?: Flow;
  /** How many of its input handlers take `done`. */
  _expectedDoneCount: number;
  /** Its only input handler, or else all of them. */
  _inputCallback?: unknown;
  _inputCallbacks?: unknown;
  context(): { flow: unknown; global: unknown };
  send: Send;
  /** A partial deploy calls this on a node that keeps running. It replaces `send`. */
  updateWires(wires: string[][]): void;
  on(event: "input", handler: (msg: Msg, send: Send, done: Done) => void): void;
  on(event: "close", handler: (done: () => void) => void): void;
  on(event: "close", handler: (removed: boolean, done: () => void) => void): void;
  close(removed?: boolean): Promise<unknown>;
  status(status: Status): void;
  log(text: string): void;
  warn(text: unknown, msg?: Msg): void;
  error(error: unknown, msg?: Msg): void;
}

export interface Hooks {
  add<Event>(id: string, hook: (event: Event) => Promise<false | undefined> | false | void): void;
  remove(id: string): void;
}

export interface JsonataExpression {
  evaluate(input: unknown): Promise<unknown>;
  ast(): unknown;
}

export interface NodeRed {
  nodes: {
    createNode(node: Node, config: NodeConfig): void;
    registerType(
      type: string,
      constructor: (this: Node, config: NodeConfig) => void,
      options?: { credentials: Record<string, { type: string }> },
    ): void;
    getNode(id: string): Node | null | undefined;
    getCredentials(id: string): Record<string, unknown> | undefined;
    eachNode(visit: (config: NodeConfig) => void): void;
  };
  util: {
    setMessageProperty(msg: object, path: string, value: unknown, createMissing: boolean): boolean;
    cloneMessage(msg: Msg): Msg;
    getMessageProperty(msg: Msg, path: string): unknown;
    /** An environment variable as the node sees it: of its group, subflow or flow, a global one, or the process's. */
    getSetting(node: Node, name: string): unknown;
    normalisePropertyExpression(path: string): unknown[];
    prepareJSONataExpression(source: string, node: Node): JsonataExpression;
    evaluateJSONataExpression(
      expression: JsonataExpression,
      msg: unknown,
      callback: (error: unknown, result: unknown) => void,
    ): void;
    evaluateNodeProperty(
      value: string,
      type: string,
      node: Node,
      msg: Msg,
      callback: (error: unknown, result: unknown) => void,
    ): void;
  };
  /** Absent under node-red-node-test-helper. */
  hooks?: Hooks;
  events: EventEmitter;
  settings: {
    uiHost?: string;
    uiPort?: number | string;
    esbConsoleUrl?: string;
    userDir?: string;
    httpNodeRoot?: string | false;
    httpNodeMiddleware?: unknown;
    httpNodeCors?: object;
  };
  httpAdmin: Express;
  /** The app in which the flows have their HTTP endpoints. */
  httpNode: Express;
  /** A program that embeds Node-RED need not give it one. */
  server?: Server | null;
  auth: { needsPermission(permission: string): RequestHandler };
  comms: { publish(topic: string, data: unknown, retain?: boolean): void };
  log: { audit(event: Record<string, unknown>, request?: unknown): void };
  _(key: string, values?: Record<string, unknown>): string;
}
