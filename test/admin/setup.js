const { NodeRed } = require("../support/node-red.js");
const f = require("../support/flows.js");

/** Gives the enclosing `describe` one Node-RED. The function that it returns deploys nodes beside a fresh broker. */
function useNodeRed(options) {
  let red;
  before(async () => (red = await NodeRed.start(options)));
  after(() => red?.stop());
  return async (nodes, brokerSettings) => {
    await red.reset([f.broker(brokerSettings), ...nodes]);
    return red;
  };
}

/** A receive port whose runs the probe "<id>.seen" sees, and which then fail until `let in` is sent to "<id>.gate". */
const failingPort = (id, settings) => [
  f.receivePort(id, settings, `${id}.seen`),
  f.probe(`${id}.seen`, `${id}.gate`),
  f.func(
    `${id}.gate`,
    `if (msg.topic === "let in") return void context.set("open", true);
     if (!context.get("open")) throw new Error("closed to " + String(msg.payload).slice(0, 50));
     return msg;`,
    `${id}.ack`,
  ),
  f.acknowledge(`${id}.ack`),
];

const letIn = (red, id) => red.send(`${id}.gate`, { topic: "let in" });

const payloads = (count, make = String) => Array.from({ length: count }, (_, at) => ({ payload: make(at) }));

const USERS = `[
  { username: "admin", permissions: "*" },
  { username: "reader", permissions: "read" },
  { username: "operator", permissions: ["read", "esb.write"] },
  { username: "deployer", permissions: ["flows.read", "flows.write"] },
]`;

/** Settings under which each of these users has their name for a password. `more` is added to `adminAuth`. */
const authSettings = (more = "") => `adminAuth: {
  type: "credentials",
  users: async (name) => ${USERS}.find(({ username }) => username === name),
  authenticate: async (name, password) => ${USERS}.find(({ username }) => username === name && name === password),
  ${more}
},`;

/** The headers of a user who has logged in. */
async function logIn(red, username, scope = "") {
  const login = { client_id: "node-red-admin", grant_type: "password", scope, username, password: username };
  return { authorization: `Bearer ${(await red.post("/auth/token", login)).body.access_token}` };
}

module.exports = { useNodeRed, failingPort, letIn, payloads, authSettings, logIn };
