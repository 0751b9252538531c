const assert = require("node:assert/strict");
const { spawn } = require("node:child_process");
const { once } = require("node:events");
const fs = require("node:fs");
const path = require("node:path");
const { freePort, scratchFolder } = require("../support/scratch.js");
const { until } = require("../support/wait.js");

describe("npm start", () => {
  it("runs the order-processing example, and prints a request that works", async () => {
    const env = { ...process.env, PORT: await freePort(), ESB_USER_DIR: scratchFolder() };
    const child = spawn(process.execPath, [path.join(__dirname, "../../scripts/start.js")], { env });
    let output = "";
    child.stdout.on("data", (data) => (output += data));
    try {
      const [, type, body, url] = await until(() => /curl -H "Content-Type: (.*?)" -d "(.*?)" (\S+)\n/.exec(output));
      const post = (text) => fetch(url, { method: "POST", headers: { "content-type": type }, body: text });
      assert.equal((await post(body)).status, 202);
      await post(body.replace("DE", "FR"));

      const states = async () =>
        (await (await fetch(new URL("/esb/orders-broker/messages", url))).json()).messages.map(({ state }) => state);
      // A message is stored with the end of the one that it comes from, so with none under way there will be no more.
      await until(async () => (await states()).every((state) => !["queued", "active", "retrying"].includes(state)));
      assert.equal((await states()).filter((state) => state === "done").length, 5);
      const only = (folder) => {
        const at = path.join(env.ESB_USER_DIR, "orders", folder);
        return fs.readdirSync(at).map((name) => /country=.(..)/.exec(fs.readFileSync(path.join(at, name)))[1]);
      };
      assert.deepEqual([only("archive"), only("errors")], [["DE"], ["FR"]]);
    } finally {
      child.kill();
      await once(child, "exit");
    }
  });
});
