const assert = require("node:assert/strict");
const fs = require("node:fs");
const path = require("node:path");
const f = require("../support/flows.js");
const { scratchFolder } = require("../support/scratch.js");
const { describeFlows, payloads } = require("../support/suite.js");

const FIXTURES = path.join(__dirname, "../fixtures/pipeline");

const envOf = (values) => Object.entries(values).map(([name, value]) => ({ name, value, type: "str" }));
const globals = (values) => ({ id: "globals", type: "global-config", env: envOf(values) });
const on = (z, ...nodes) => nodes.map((node) => ({ ...node, z, x: 100, y: 100 }));
const filesIn = (folder) =>
  fs.readdirSync(folder).map((name) => [name, fs.readFileSync(path.join(folder, name), "utf8")]);

describeFlows(
  "Environment variables in a port's settings",
  (red, serve) => {
    const http = (url, more) => f.sendPort("out", { transport: "http", url, ...more });

    it("are put into a URL, a header and a token, and never into a message's content", async () => {
      const { url, requests } = await serve();
      const headers = [
        { name: "X-Key", value: "Key ${KEY}" },
        { name: "X-Note", value: "{{Note}} costs ${{Price}}, $${KEY}" },
      ];
      await red.reset([
        globals({ BASE: url, SITE: "north", KEY: "k1" }),
        f.broker(),
        http("${BASE}/${SITE}/{{Note}}", { headers, credentials: { token: "Bearer ${KEY}" } }),
      ]);
      red.send("out", { payload: "${KEY}", esb: { properties: { Note: "${KEY}", Price: 5 } } });
      await red.messagesAtRest({ state: "done" });
      assert.deepEqual(
        requests.map(({ url, headers, text }) => [
          url,
          headers["x-key"],
          headers["x-note"],
          headers.authorization,
          text,
        ]),
        [["/north/%24%7BKEY%7D", "Key k1", "${KEY} costs $5, ${KEY}", "Bearer k1", "${KEY}"]],
      );
    });

    it("come from the node's group, subflow, flow, the global ones and the process, the nearest first", async () => {
      const { url, requests } = await serve();
      const headers = [{ name: "X-Path", value: "is ${PATH}" }];
      const port = (id, more) => f.sendPort(id, { transport: "http", url: url + "/${WHO}", headers, ...more });
      const flow = (group) => [
        globals({ WHO: "global" }),
        f.broker(),
        { id: "plain", type: "tab" },
        { id: "own", type: "tab", env: envOf({ WHO: "flow" }) },
        { id: "sub", type: "subflow", name: "sub", in: [{ wires: [{ id: "d" }] }], out: [], env: envOf({ WHO: "" }) },
        { id: "group", type: "group", z: "own", nodes: ["c"], env: envOf({ WHO: group }) },
        ...on("plain", port("a")),
        ...on(
          "own",
          port("b"),
          port("c", { g: "group" }),
          f.node("subflow:sub", "e", { env: envOf({ WHO: "subflow" }) }),
        ),
        ...on("sub", port("d")),
      ];
      const first = flow("group");
      await red.reset(first);
      for (const id of ["a", "b", "c", "e"]) red.send(id, { payload: id });
      await red.messagesAtRest({ state: "done" }, 4);
      assert.deepEqual(requests.map(({ text, url }) => text + url).sort(), [
        "a/global",
        "b/flow",
        "c/group",
        "e/subflow",
      ]);
      assert.equal(requests[0].headers["x-path"], `is ${process.env.PATH}`);

      await red.deploy(flow("changed").with(1, first[1]), "nodes");
      red.send("c", { payload: "again" });
      await red.messages({ state: "done" }, 5);
      assert.equal(requests[4].url, "/changed");
    });

    it("are put into folders, masks, file names, and the paths of schemas and maps", async () => {
      const data = scratchFolder();
      for (const folder of ["in", "out"]) fs.mkdirSync(path.join(data, folder));
      fs.writeFileSync(path.join(data, "schema.json"), '{"required": ["id"]}');
      fs.writeFileSync(path.join(data, "map.jsonata"), '"order " & payload.id');
      fs.writeFileSync(path.join(data, "in/north-1.json"), '{"id": 7}');
      const source = { source: "folder", folder: "${DATA}/in", pattern: "${SITE}-*.json", settle: 0 };
      await red.reset([
        globals({ DATA: data, SITE: "north" }),
        f.broker(),
        f.receivePort("in", { ...source, format: "json", schemas: ["${DATA}/schema.json"] }, "map"),
        f.transform("map", { file: "${DATA}/map.jsonata" }, "out"),
        f.sendPort("out", { transport: "file", folder: "${DATA}/out", fileName: "${SITE}.txt" }),
      ]);
      await red.messagesAtRest({ port: "out", state: "done" });
      assert.deepEqual(filesIn(path.join(data, "out")), [["north.txt", "order 7"]]);
    });

    it("leave a folder that has such a name within reach, with a second dollar sign", async () => {
      await red.reset([f.broker(), f.sendPort("out", { transport: "file", folder: "$${DATA}/out", fileName: "a" })]);
      red.send("out", { payload: "kept" });
      await red.messages({ state: "done" });
      assert.deepEqual(filesIn(red.path("${DATA}/out")), [["a", "kept"]]);
    });

    const UNSET = [
      ["url", (url) => ({ url: url + "/${LATE}" })],
      ["headers[1].value", () => ({ headers: [{ name: "X-Key", value: "Key ${LATE}" }] })],
      ["token", () => ({ credentials: { token: "${LATE}" } })],
      ["token", () => ({ credentials: { token: "Bearer ${LATE}" } })],
      ["token", () => ({ credentials: { token: "$(LATE)" } })],
      ["user", () => ({ credentials: { user: "${LATE}" } })],
      ["password", () => ({ credentials: { user: "me", password: "${LATE}" } })],
    ];
    for (const [setting, settingsFor] of UNSET) {
      it(`hold a port's messages until they are set, in ${JSON.stringify(settingsFor(""))}`, async () => {
        const { url, requests } = await serve();
        const flow = [f.broker(), http(url, settingsFor(url))];
        await red.reset(flow);
        red.send("out", { payload: 1 });
        const { text } = await red.status("out", /1 waiting/);
        assert.ok(text.startsWith(`${setting}: the environment variable $`) && /LATE. is not set/.test(text), text);
        await red.atRest();
        assert.deepEqual(requests, []);

        await red.deploy([globals({ LATE: "now" }), ...flow]);
        await red.messagesAtRest({ state: "done" });
        const [{ url: sentTo, headers }, ...more] = requests;
        const login = headers.authorization?.replace(/^Basic (.*)/, (_all, coded) => atob(coded));
        assert.match(`${sentTo} ${headers["x-key"]} ${login}`, /now/);
        assert.equal(more.length, 0);
      });
    }

    it("are a wrong setting when they are unset in a folder, a file's path or a key", async () => {
      const wrong = {
        folder: f.sendPort("a", { transport: "file", folder: "${UNSET}/out" }),
        "schemas[1]": f.receivePort("b", { format: "xml", schemas: ["${UNSET}/order.xsd"] }),
        file: f.transform("c", { file: "${UNSET}/map.jsonata" }, []),
        decryptionKey: f.receivePort("d", { credentials: { decryptionKey: "${UNSET}" } }),
        passphrase: f.sendPort("e", { credentials: { passphrase: "${UNSET}" } }),
      };
      await red.reset([f.broker(), ...Object.values(wrong)]);
      for (const [setting, { id }] of Object.entries(wrong)) {
        await red.status(id, {
          test: (text) => text.startsWith(setting + ": the environment variable ${UNSET} is not set"),
        });
      }
      await red.atRest();
      assert.equal(fs.existsSync(red.path("${UNSET}")), false);
    });

    it("are a wrong setting when they are empty, which would make another path", async () => {
      const { url } = await serve();
      await red.reset([globals({ TENANT: "" }), f.broker(), http(url + "/${TENANT}/orders")]);
      await red.status("out", /^url: the environment variable \$\{TENANT\} is empty/);
    });

    it("leave a password with such characters in it alone, and ignore a login that is not in use", async () => {
      const { url, requests } = await serve();
      await red.reset([
        f.broker(),
        http(url, { credentials: { user: "me", password: "a${b}c" } }),
        ...f.sink("wire", { credentials: { token: "${UNSET}" } }),
      ]);
      for (const id of ["out", "wire"]) red.send(id, { payload: 1 });
      await red.messagesAtRest({ state: "done" }, 2);
      assert.equal(requests[0].headers.authorization, `Basic ${btoa("me:a${b}c")}`);
      assert.deepEqual(payloads(red.probes["wire.out"]), [1]);
    });

    it("are put into the settings that a sample is tried against", async () => {
      await red.stop();
      red.env = { FIXTURES };
      await red.start();
      const errorOf = async (schema) => {
        const sample = btoa("<wrong/>");
        return (await red.post("/esb/preview/pipeline", { settings: { format: "xml", schemas: [schema] }, sample }))
          .body.error;
      };
      assert.equal((await errorOf("${FIXTURES}/order.xsd")).setting, undefined);
      assert.match((await errorOf("${UNSET}/order.xsd")).description, /\$\{UNSET\} is not set for the process/);
    });
  },
  ["SQLite", "Node-RED 5"],
);
