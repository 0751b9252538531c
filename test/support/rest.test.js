const assert = require("node:assert/strict");
const f = require("./flows.js");
const { describeFlows, numbered } = require("./suite.js");

describeFlows(
  "Coming to rest",
  (red, serve) => {
    it("waits for a slow run, and for what it hands on", async () => {
      const slow = f.func("slow", "await new Promise((go) => setTimeout(go, 300)); return msg", "out");
      await red.reset([f.broker(), f.receivePort("in", {}, "slow"), slow, ...f.sink("out")]);
      red.send("in", ...numbered(3));
      await red.atRest();
      assert.equal(red.probes["out.out"].length, 3);
    });

    it("waits for retries that are soon due, and not for later ones", async () => {
      const server = await serve(() => 503);
      const retryRules = [
        { name: "soon", retries: 2, interval: 0.2 },
        { name: "late", retries: 2, interval: 3600 },
      ];
      const port = (name) => f.sendPort(name, { transport: "http", url: `${server.url}/${name}`, retryRule: name });
      await red.reset([f.broker({ retryRules }), port("soon"), port("late")]);
      for (const name of ["soon", "late"]) red.send(name, { payload: "a" });
      await red.atRest();
      assert.deepEqual(server.requests.map(({ url }) => url).toSorted(), ["/late", "/soon", "/soon", "/soon"]);
    });
  },
  ["SQLite", "PostgreSQL", "Node-RED 5"],
);
