const f = require("../support/flows.js");
const { NodeRed } = require("../support/node-red.js");
const { freePort } = require("../support/scratch.js");
const { until } = require("../support/wait.js");

const SECRET = "correct horse battery staple";
const SYSTEM = "https://schemas.microsoft.com/SQL/ServiceBroker/";
const LOCAL = { name: "AutoCreatedLocal", address: "LOCAL" };

const dialog = (id, action, settings, to = []) =>
  f.node("esb-dialog", id, { broker: "broker", action, ...settings }, to);
const servicePort = (id, settings, to = [], system = []) =>
  f.receivePort(id, { source: "service", ...settings }, to, system);
const table = (scope, routes, to = []) =>
  f.routeTable(scope, { mode: "services", broker: "broker", scope, routes }, to);

/** A service whose messages, of both outputs, the probe "<id>.got" sees. With `system: false` the second is unwired. */
const service = (id, { system = true, ...settings } = {}) => [
  servicePort(id, settings, `${id}.got`, system ? `${id}.got` : []),
  f.probe(`${id}.got`, `${id}.ack`),
  f.acknowledge(`${id}.ack`),
];

/** A dialog node for use outside runs. The probe "acted" sees its output, and "caught" its errors. */
const action = (id, kind, settings) => [
  dialog(id, kind, settings, "acted"),
  f.node("catch", `${id}.catch`, { scope: [id] }, "caught"),
];

/** The nodes begin, send and end for dialogs from the service "A". */
const controls = (begin) => [
  ...action("begin", "begin", { fromService: "A", toService: "B", ...begin }),
  ...action("send", "send"),
  ...action("end", "end"),
  f.probe("acted"),
  f.probe("caught"),
];

let tags = 0;

/** Has a dialog node act for each message, and gives what came out of it or was caught, in order. */
async function act(red, id, ...messages) {
  const tag = ++tags;
  red.send(id, ...messages.map((msg) => ({ ...msg, tag })));
  const results = () => [...(red.probes.acted ?? []), ...(red.probes.caught ?? [])].filter((msg) => msg.tag === tag);
  await until(() => results().length === messages.length, `${id} to act`);
  return results();
}

const on = (ref, payload) => ({ payload, esb: { dialog: ref } });
const begin = async (red, id = "begin", msg = {}) => (await act(red, id, msg))[0].esb.dialog;
const say = (red, ref, ...payloads) => act(red, "send", ...payloads.map((payload) => on(ref, payload)));

/** Begins a dialog and sends on it. */
async function talk(red, id, ...payloads) {
  const ref = await begin(red, id);
  await say(red, ref, ...payloads);
  return ref;
}

/** What a probe saw: a payload, or a system message's name and code. */
const story = (messages) =>
  messages.map(({ payload, esb }) =>
    esb.dialog?.system ? `${esb.dialog.system} ${esb.failure?.code ?? ""}`.trim() : payload,
  );

const openDialogs = async (red) => (await red.api("dialogs?limit=1000")).dialogs;
const allEnded = (red) => until(async () => (await openDialogs(red)).length === 0, "all dialogs to end");

/** A Node-RED process whose broker can listen on loopback. */
class Site extends NodeRed {
  constructor(name, options) {
    super(options);
    this.name = name;
  }

  async start(options) {
    this.linkPort ??= await freePort();
    return super.start(options);
  }

  get address() {
    return `tcp://127.0.0.1:${this.linkPort}/`;
  }

  /** Starts afresh, with an empty store. */
  open(settings, ...nodes) {
    const listening = { listen: true, host: "127.0.0.1", port: this.linkPort, credentials: { secret: SECRET } };
    this.broker = f.broker({ instanceId: this.name, ...listening, ...settings });
    return this.reset([this.broker, ...(this.nodes = nodes.flat())]);
  }

  /** Deploys other settings or nodes on the same store. */
  change(settings, ...nodes) {
    Object.assign(this.broker, settings);
    if (nodes.length > 0) this.nodes = nodes.flat();
    return this.deploy([this.broker, ...this.nodes], "nodes");
  }
}

/** Processes that last for the calling suite, and are emptied after each test. */
function useSites(...names) {
  const sites = names.map((name) => new Site(name));
  beforeEach(() => Promise.all(sites.map((site) => site.alive || site.start())));
  afterEach(() => Promise.all(sites.map((site) => site.alive && site.deploy([]))));
  after(() => Promise.all(sites.map((site) => site.stop())));
  return sites;
}

// prettier-ignore
module.exports = {
  SECRET, SYSTEM, LOCAL, Site, useSites, dialog, servicePort, service, table, action, controls,
  act, on, begin, say, talk, story, openDialogs, allEnded,
};
