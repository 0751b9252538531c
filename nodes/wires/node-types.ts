// All that is known about other people's types of node. docs/node-types.md has the same list for users.
import { NODE_KINDS } from "../model/kinds.js";
import { isRecord, recordIn, type Msg } from "../model/message.js";
import {
  readsOfAnyNode,
  readsOfChange,
  readsOfSwitch,
  readsOfTemplate,
  WHOLE_MESSAGE,
  type Read,
} from "./addresses.js";
import type { Behaviour } from "./behaviour.js";
import { analyse, type Code } from "./function-code.js";
import { shimExec } from "./shims/exec.js";
import { shimFile } from "./shims/file.js";
import { shimFilter } from "./shims/filter.js";
import { shimFunction } from "./shims/function.js";
import { readsOfHttpRequest, shimHttpRequest } from "./shims/http-request.js";
import { shimMqttOut, isFixedAtQos0, mqttWarnings } from "./shims/mqtt.js";
import { shimTcpOut, shimUdpOut, shimWebSocketOut } from "./shims/sockets.js";
import { shimSwitch, switchReads } from "./shims/switch.js";
import { shimTcpRequest } from "./shims/tcp-request.js";
import { describe } from "./describe.js";
import type { Node, NodeConfig } from "./node-red.js";

/** A running node has most of its settings as members. */
type Configured = Node & Record<string, unknown>;

const PASSES_ON: Behaviour = {};
const SENDS_SEVERAL: Behaviour = { endsOn: "done" };
const DESTINATION: Behaviour = { isDestination: true, address: readsOfAnyNode };
const CONFIRMS: Behaviour = { ...DESTINATION, confirms: true };

const ONE_MESSAGE = "It can put together only the parts of one message; to gather several, use an aggregator.";
const COMBINES: Behaviour = {
  endsOn: "done",
  combines: true,
  sendsFewer: true,
  advice: {
    holding: `It waits for more parts, so check that all of them reach it. ${ONE_MESSAGE}`,
    losing: ONE_MESSAGE,
  },
};

/** Each `msg` path of `unlessSet` counts only where the setting that it is paired with is blank. */
const reading =
  (always: string, unlessSet: Record<string, string> = {}) =>
  (config: NodeConfig): Read[] => [
    // Many nodes can be set to work on another property than the payload.
    { value: config.property, type: config.propertyType ?? "msg" },
    ...always.split(" "),
    ...Object.entries(unlessSet).flatMap(([setting, path]) => (config[setting] ? [] : [path])),
  ];

const readsOfFile = ({ filename, filenameType, encoding }: NodeConfig): Read[] => [
  !filenameType && !filename ? "filename" : { value: filename, type: filenameType },
  encoding === "setbymsg" ? "encoding" : "",
];

/** By a message's place in its sequence it knows which lines to skip, and whether to keep the columns that it has found. */
const readsOfCsv = ({ temp, hdrin, skip }: NodeConfig): Read[] => [
  "reset",
  hdrin || Number(skip) > 0 ? "parts" : "",
  temp ? "" : ({ columns, parts }) => columns ?? parts,
];

function readsOfJoin(config: NodeConfig): Read[] {
  const { mode, build, key = "topic" } = config;
  if (config.propertyType === "full") return [WHOLE_MESSAGE];
  if (mode === "reduce") return [{ value: config.reduceExp, type: "jsonata" }];
  return reading(`complete reset restartTimeout ${mode === "custom" && build === "object" ? String(key) : ""}`)(config);
}

/** Its code is parsed when something first depends on it. */
function functionNode(node: Configured): Behaviour {
  let parsed: Code | undefined;
  const code = (): Code => (parsed ??= analyse(String(node.func ?? "")));
  return {
    endsOn: "done",
    edits: true,
    get mayDrop() {
      return !code().sendsUnannounced;
    },
    get mayDeliver() {
      return code().mayDeliver;
    },
    get confirms() {
      return !code().worksUnannounced;
    },
    reads: (property) => code().reads.some(([name]) => name === property),
    address: () => code().reads,
    advice: {
      holding:
        "If it uses node.done(), call that on every path, and clear any timer that is no longer needed. If its code does not compile, the log says why.",
      losing: "Call node.done() after its last node.send().",
      confirming: "Have it await its work, or call node.done() when that has succeeded.",
    },
    shim: (context) => shimFunction(context, code()),
  };
}

const influxWriter = ({ influxdbConfig }: Configured): Behaviour => ({
  isDestination: true,
  // The client for later versions writes a large message by itself, and swallows the error.
  confirms: isRecord(influxdbConfig) && influxdbConfig.influxdbVersion === "1.x",
  address: reading("measurement precision retentionPolicy"),
});

/** Without "Keep Msg Properties", its answer is a new object that belongs to no run. */
const MODBUS: Behaviour = {
  ...DESTINATION,
  mayReplyUntracked: true,
  advice: { holding: 'It says nothing when it fails: check its connection, and turn on "Show Errors".' },
  shim: ({ node }) => ({ admit: () => void Object.assign(node, { keepMsgProperties: true }) }),
};

const TYPES: Record<string, Behaviour | ((node: Configured) => Behaviour)> = {
  ...Object.fromEntries(NODE_KINDS.map(({ type, inRun = PASSES_ON }) => [type, inRun])),

  // Node-RED's common nodes
  inject: PASSES_ON,
  debug: { confirms: true },
  complete: PASSES_ON,
  catch: PASSES_ON,
  junction: PASSES_ON,
  subflow: PASSES_ON,
  "link in": PASSES_ON,
  "link out": PASSES_ON,
  "link call": { endsOn: "done", address: ({ linkType }) => (linkType === "dynamic" ? ["target"] : []) },

  // Its function nodes
  function: functionNode,
  switch: (node) => ({
    endsOn: "shim",
    mayDrop: true,
    chooses: true,
    reads: (property) => switchReads(node, property),
    address: readsOfSwitch,
    shim: shimSwitch,
  }),
  change: { edits: true, labels: true, address: readsOfChange },
  range: { address: reading("") },
  template: { address: readsOfTemplate },
  delay: {
    endsOn: "done",
    isReset: (msg) => "reset" in msg && !("flush" in msg),
    address: ({ pauseType }) => [
      ..."delay rate reset flush toFront".split(" "),
      pauseType === "queue" || pauseType === "timed" ? "topic" : "",
    ],
  },
  trigger: ({ loop, op2type, duration, reset }) => ({
    endsOn: "done",
    sendsAfterDone: loop === true || (op2type !== "nul" && duration !== 0),
    isReset: (msg) =>
      "reset" in msg || (Boolean(reset) && typeof msg.payload !== "object" && String(msg.payload) === reset),
    address: readsOfAnyNode,
    advice: { losing: "Its timer cannot be followed: use a delay node, or put the trigger before the port." },
  }),
  exec: {
    ...CONFIRMS,
    endsOn: "done",
    address: ({ addpay }) => [{ value: addpay, type: "msg" }, "kill", "pid"],
    shim: shimExec,
  },
  rbe: {
    mayDrop: true,
    address: (config) => [
      ...reading("reset")(config),
      config.septopics === false ? "" : String(config.topi || "topic"),
    ],
    shim: shimFilter,
  },

  // Its network nodes
  "mqtt out": (node) => {
    const check = "Check the connection to the MQTT server, and the topic.";
    return {
      isDestination: true,
      peer: "its MQTT server",
      confirms: !isFixedAtQos0(node),
      address: reading(
        "action contentType correlationData messageExpiryInterval responseTopic topicAlias userProperties",
        { topic: "topic", qos: "qos", retain: "retain" },
      ),
      warnings: mqttWarnings(node),
      advice: {
        holding: check,
        losing: check,
        confirming: "It is fixed at QoS 0: set its QoS to 1, or leave it blank.",
      },
      shim: shimMqttOut,
    };
  },
  "http request": {
    ...CONFIRMS,
    endsOn: "done",
    sendsOnSuccess: true,
    overwritesFailure: true,
    address: readsOfHttpRequest,
    shim: shimHttpRequest,
  },
  "http response": (node) => {
    const text = `${describe(node)} gets stored messages, which have no caller to answer. Wire it to a receive port's receipt output.`;
    return { warnings: [{ kind: "response", text }] };
  },
  "websocket out": ({ serverConfig }) => ({
    ...DESTINATION,
    address: () => [recordIn(serverConfig).wholemsg ? WHOLE_MESSAGE : "_session"],
    shim: shimWebSocketOut,
  }),
  "tcp out": { ...DESTINATION, address: reading("_session reset"), shim: shimTcpOut },
  "tcp request": ({ out, splitc }) => ({
    isDestination: true,
    // It completes a message once that is written, and sends the answer later. A wait of -1 stands for "no answer".
    endsOn: out === "time" && Number(splitc) < 0 ? "done" : "shim",
    isReset: (msg) => out === "sit" && Boolean(msg.reset) && !("payload" in msg),
    address: reading("reset", { server: "host", port: "port" }),
    advice: {
      holding: "Check that the server answers, and that the node is set to find the end of the answer.",
      confirming: "Have it wait for an answer, and wire its output to the acknowledge node.",
    },
    shim: shimTcpRequest,
  }),
  "udp out": { ...DESTINATION, address: reading("", { addr: "ip", port: "port" }), shim: shimUdpOut },

  // Its sequence nodes
  split: ({ stream }) =>
    stream === true
      ? {
          endsOn: "done",
          sendsAfterDone: true,
          advice: {
            losing:
              "It keeps the end of each message for the next: turn off its stream option, or put it before the port.",
          },
        }
      : { ...SENDS_SEVERAL, address: reading("") },
  join: ({ mode, count, useparts }) => {
    const goesByParts = mode !== "custom" || (!count && useparts !== false);
    return {
      ...COMBINES,
      address: readsOfJoin,
      sequenceOf: ({ parts }: Msg) => (goesByParts && isRecord(parts) ? parts.id : undefined),
    };
  },
  sort: {
    ...SENDS_SEVERAL,
    address: ({ target, targetType, seqKey, seqKeyType }) => [
      targetType === "seq" ? { value: seqKey, type: seqKeyType } : { value: target, type: "msg" },
    ],
  },
  batch: { ...COMBINES, address: ({ mode }) => ["reset", mode === "concat" ? "topic" : ""] },

  // Its parsers
  csv: { endsOn: "done", sendsFewer: true, address: readsOfCsv },
  html: { ...SENDS_SEVERAL, address: reading("", { tag: "select" }) },
  json: { address: reading("schema") },
  xml: { address: reading("options") },
  yaml: { address: reading("") },

  // Its storage nodes
  file: { ...CONFIRMS, endsOn: "done", sendsOnSuccess: true, address: readsOfFile, shim: shimFile },
  "file in": { endsOn: "done", address: readsOfFile },

  // node-red-node-email, node-red-node-mysql, node-red-node-sqlite and node-red-contrib-mssql-plus
  "e-mail": CONFIRMS,
  mysql: { ...CONFIRMS, address: reading("topic") },
  sqlite: DESTINATION,
  MSSQL: { ...DESTINATION, overwritesFailure: true },

  // node-red-contrib-influxdb
  "influxdb in": CONFIRMS,
  "influxdb out": influxWriter,
  "influxdb batch": influxWriter,

  // node-red-contrib-redis
  "redis-command": CONFIRMS,
  "redis-lua-script": CONFIRMS,
  "redis-out": {
    ...DESTINATION,
    advice: { confirming: "An outage of Redis can also make it end Node-RED. Use a redis-command node in its place." },
  },

  // node-red-contrib-modbus
  "modbus-write": MODBUS,
  "modbus-flex-write": MODBUS,
  "modbus-getter": MODBUS,
  "modbus-flex-getter": MODBUS,

  // node-red-contrib-ftp. Whichever transfer ends, it sends the last message that it got.
  "ftp in": {
    ...DESTINATION,
    shim: () => ({ serialKeyOf: () => "" }),
  },
};

const UNKNOWN: Behaviour = { mayDeliver: true, mayReplyUntracked: true, address: readsOfAnyNode };
/** Those of both dashboards, and of their add-ons. Like `debug`, they only show a message. */
const WIDGET_TYPE = /^ui[-_]/;
const behaviours = new WeakMap<Node, Behaviour>();

export function behaviourOf(node: Node): Behaviour {
  let behaviour = behaviours.get(node);
  if (!behaviour) {
    const type = node.type.startsWith("subflow:") ? "subflow" : node.type;
    const row = (Object.hasOwn(TYPES, type) && TYPES[type]) || (WIDGET_TYPE.test(type) ? PASSES_ON : UNKNOWN);
    behaviours.set(node, (behaviour = typeof row === "function" ? row(node as Configured) : row));
  }
  return behaviour;
}

export const isKnown = (node: Node): boolean => behaviourOf(node) !== UNKNOWN;

/** Whether the node may send nothing on purpose. */
export const isFilter = (node: Node, filterTypes: string[]): boolean =>
  behaviourOf(node).mayDrop === true || filterTypes.includes(node.type);

/** A node that finds fault with its settings as it starts often leaves out its input handler. */
export const takesInput = (node: Node): boolean => Boolean(node._inputCallback ?? node._inputCallbacks);
