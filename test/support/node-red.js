// A real Node-RED in a child process, with this package installed in a user folder of its own.
const { fork } = require("node:child_process");
const { on, once } = require("node:events");
const fs = require("node:fs");
const path = require("node:path");
const { atRest } = require("./rest.js");
const { freePort, scratchFolder } = require("./scratch.js");
const { until } = require("./wait.js");

const root = path.join(__dirname, "../..");
const running = new Set();
let looks = 0;
process.on("exit", () => running.forEach((child) => child.kill("SIGKILL")));

/** Puts every node but the config nodes on one tab, unless the flow has tabs of its own. */
function onOneTab(flows) {
  if (flows.some(({ type }) => type === "tab")) return flows;
  const placed = flows.map((node, at) => (node.wires ? { z: "tab", x: 200, y: 40 * at + 40, ...node } : node));
  return [{ id: "tab", type: "tab", label: "Test" }, ...placed];
}

class NodeRed {
  /** All that it has written, over all its starts. */
  log = "";
  /** The messages that have reached each `probe` node, by the node's id. */
  probes = {};
  /** The latest status of each node, by its id. */
  statuses = {};
  /** The broker node whose admin API is called. */
  brokerId = "broker";

  /**
   * `settings` is source text that is added to its settings file. `userDir` may already hold the package.
   * `redJs` and `execPath` choose another Node-RED and another Node.
   */
  constructor({ flows = [], credentials, settings = "", env = {}, userDir = scratchFolder(), ...process } = {}) {
    Object.assign(this, { userDir, env, process });
    const installed = path.join(userDir, "node_modules/@durable-esb/node-red-esb");
    if (!fs.existsSync(installed)) {
      fs.mkdirSync(path.dirname(installed), { recursive: true });
      fs.symlinkSync(root, installed);
    }
    fs.writeFileSync(this.path("flows.json"), JSON.stringify(onOneTab(flows)));
    if (credentials) fs.writeFileSync(this.path("flows_cred.json"), JSON.stringify(credentials));
    fs.writeFileSync(
      this.path("settings.js"),
      `module.exports = {
        uiHost: "127.0.0.1", flowFile: "flows.json", credentialSecret: false, telemetry: { enabled: false },
        nodesDir: ${JSON.stringify(path.join(__dirname, "probe"))}, functionGlobalContext: { process },
        editorTheme: { tours: false, palette: { catalogues: [] } }, mqttReconnectTime: 500,
        // Otherwise every start runs npm, to learn its version.
        externalModules: { palette: { allowInstall: false } },
        ${settings}
      };`,
    );
  }

  static async start(options) {
    return new NodeRed(options).start();
  }

  get url() {
    return `http://127.0.0.1:${this.port}`;
  }

  get alive() {
    return running.has(this.child);
  }

  path(...parts) {
    return path.join(this.userDir, ...parts);
  }

  /** Resolves when the flows have started, or if the process dies first and `mayDie` allows that. */
  async start({ mayDie = false } = {}) {
    this.port ??= await freePort();
    const { redJs = require.resolve("node-red/red.js"), ...options } = this.process;
    const args = ["--userDir", this.userDir, "--settings", this.path("settings.js"), "--port", this.port];
    const env = { ...process.env, ...this.env };
    const child = fork(redJs, args, { silent: true, serialization: "advanced", execArgv: [], env, ...options });
    this.child = child;
    this.starts = 0;
    running.add(child);
    child.on("exit", () => running.delete(child));
    child.on("error", (error) => (this.log += `${error}\n`));
    for (const stream of [child.stdout, child.stderr]) stream.on("data", (data) => (this.log += data));
    child.on("message", ({ started, probe, msg, status, id }) => {
      if (started) this.starts++;
      if (probe) (this.probes[probe] ??= []).push(msg);
      if (status) this.statuses[id] = status;
    });
    await until(() => this.starts > 0 || !this.alive, "Node-RED to start", 60_000);
    if (!this.alive && !mayDie) throw new Error(`Node-RED ended as it started:\n${this.log}`);
    return this;
  }

  async stop(signal = "SIGTERM") {
    if (!this.alive) return;
    this.child.kill(signal);
    await once(this.child, "exit");
  }

  kill() {
    return this.stop("SIGKILL");
  }

  /** `type` is full, flows or nodes. Resolves when the flows have started again. */
  async deploy(flows, type = "full") {
    const before = this.starts;
    const { status, body } = await this.request("POST", "/flows", onOneTab(flows), {
      "Node-RED-Deployment-Type": type,
    });
    if (status !== 204) throw new Error(`The deploy failed with ${status}: ${JSON.stringify(body)}`);
    await until(() => this.starts > before, "the flows to start");
  }

  /** Replaces the flows with ones that share nothing with them, and forgets what has been seen and which stores were used. */
  async reset(flows) {
    // A tab's context lasts as long as the tab, so the usual one has to go too.
    await this.deploy([{ id: "empty", type: "tab", label: "Empty" }]);
    await this.request("DELETE", "/probe/stores");
    Object.assign(this, { log: "", probes: {}, statuses: {} });
    await this.deploy(flows);
  }

  /** Hands messages straight to a node's input. */
  send(id, ...messages) {
    this.child.send({ id, messages });
  }

  /** Waits until nothing more is going to happen. `rest.js` has the options. */
  atRest(options) {
    return atRest(this, options);
  }

  /** One look for `atRest`. It travels with `send` and the probes' messages, so it overtakes none of them. */
  async look(dueWithin) {
    const look = ++looks;
    const answers = on(this.child, "message", { close: ["exit"] });
    this.child.send({ look, dueWithin });
    for await (const [answer] of answers) {
      if (answer.look !== look) continue;
      if (answer.error) throw answer.error;
      return { brokers: answer.brokers, seen: Object.values(this.probes).flat().length, logged: this.log.length };
    }
    throw new Error(`Node-RED has ended:\n${this.log.slice(-3000)}`);
  }

  /** Waits until a probe has seen `count` messages, and gives all that it has seen. */
  async seen(id, count = 1) {
    const seen = () => this.probes[id] ?? [];
    await until(() => seen().length >= count).catch(() => {
      throw new Error(
        `Probe ${id} saw ${seen().length} of ${count} messages. Node-RED's log:\n${this.log.slice(-3000)}`,
      );
    });
    return seen();
  }

  /** Like `seen`, for a test that says that no more arrive. `rest` holds options of `atRest`. */
  async seenAtRest(id, count = 1, rest) {
    await this.seen(id, count);
    await this.atRest(rest);
    const seen = this.probes[id] ?? [];
    if (seen.length !== count) throw new Error(`At rest, probe ${id} has seen ${seen.length} messages, not ${count}`);
    return seen;
  }

  /** Waits until a node's status text matches. */
  async status(id, pattern) {
    await until(() => pattern.test(this.statuses[id]?.text ?? "")).catch(() => {
      throw new Error(`The status of ${id} is ${JSON.stringify(this.statuses[id])}, and not ${pattern}`);
    });
    return this.statuses[id];
  }

  /** Waits until the log matches. */
  async logged(pattern) {
    await until(() => pattern.test(this.log)).catch(() => {
      throw new Error(`The log does not match ${pattern}:\n${this.log.slice(-3000)}`);
    });
  }

  /** Text and Buffers are sent as they are, and anything else as JSON. */
  async request(method, url, body, headers = {}) {
    const isJson = body !== undefined && typeof body !== "string" && !Buffer.isBuffer(body);
    const response = await fetch(this.url + url, {
      method,
      body: isJson ? JSON.stringify(body) : body,
      headers: { ...(isJson && { "content-type": "application/json" }), ...headers },
    });
    const bytes = Buffer.from(await response.arrayBuffer());
    const answeredJson = response.headers.get("content-type")?.includes("json") && bytes.length > 0;
    return {
      status: response.status,
      headers: response.headers,
      bytes,
      body: answeredJson ? JSON.parse(bytes) : String(bytes),
    };
  }

  post(url, body, headers) {
    return this.request("POST", url, body, headers);
  }

  /** Calls the broker's admin API: a POST if there is a body. */
  async api(call, body) {
    const answer = await this.request(body === undefined ? "GET" : "POST", `/esb/${this.brokerId}/${call}`, body);
    if (answer.status !== 200) throw new Error(`${call} gave ${answer.status}: ${JSON.stringify(answer.body)}`);
    return answer.body;
  }

  /** Waits until exactly `count` messages match the query, and gives them oldest first. */
  async messages(query, count = 1) {
    let found = [];
    const list = async () => (found = (await this.api(`messages?limit=1000&${new URLSearchParams(query)}`)).messages);
    await until(async () => (await list()).length === count).catch(async () => {
      const all = JSON.stringify((await this.api("messages?limit=10")).messages, null, 1);
      throw new Error(
        `${found.length} messages match ${JSON.stringify(query)}, not ${count}. The newest: ${all}\n${this.log.slice(-2000)}`,
      );
    });
    return found.toReversed();
  }

  /** Like `messages`, for a test that says that it stays so. `rest` holds options of `atRest`. */
  async messagesAtRest(query, count = 1, rest) {
    await this.messages(query, count);
    await this.atRest(rest);
    const { messages } = await this.api(`messages?limit=1000&${new URLSearchParams(query)}`);
    if (messages.length !== count)
      throw new Error(`At rest, ${messages.length} messages match ${JSON.stringify(query)}, not ${count}`);
    return messages.toReversed();
  }

  /** A port's counts by state. */
  async counts(name) {
    return (await this.api("ports")).find((port) => port.name === name)?.counts;
  }
}

module.exports = { NodeRed };
