const assert = require("node:assert/strict");
const fs = require("node:fs");
const f = require("../support/flows.js");
const { describeFlows } = require("../support/suite.js");
const { makeCertificate } = require("../support/certificate.js");

describeFlows("HTTP send ports", (red, serve) => {
  const port = (url, settings) => f.sendPort("out", { transport: "http", url, retryRule: "none", ...settings });

  async function deliver(...nodes) {
    await red.reset([f.broker(), ...nodes]);
    red.send("out", { payload: "a" });
    return (await red.messagesAtRest({ state: "done,suspended" }))[0];
  }

  it("use their method, and put promoted values into the URL and headers", async () => {
    const server = await serve();
    await red.reset([
      f.broker(),
      f.receivePort("in", { promote: [{ name: "order", kind: "msg", expression: "payload.id" }] }, "out"),
      port(`${server.url}/orders/{{order}}?from={{ReceivePortName}}`, {
        method: "put",
        headers: [
          { name: "X-Order", value: "{{order}}" },
          { name: "X-Version", value: 2 },
        ],
      }),
    ]);
    red.send("in", { payload: { id: "a/b" }, method: "DELETE", headers: { "x-version": "9" } });
    await red.messagesAtRest({ port: "out", state: "done" });
    const [{ method, url, headers, text }] = server.requests;
    assert.deepEqual(
      [method, url, headers["x-order"], headers["x-version"], headers["content-type"], text],
      ["PUT", "/orders/a%2Fb?from=in", "a/b", "2", "application/json", '{"id":"a/b"}'],
    );
  });

  for (const [credentials, authorization] of [
    [{ user: "shop", password: "open:sesame" }, `Basic ${btoa("shop:open:sesame")}`],
    [{ token: "sesame" }, "Bearer sesame"],
  ]) {
    it(`log in with a ${Object.keys(credentials).join(" and ")}, and never show it`, async () => {
      const server = await serve(() => 403);
      const { id } = await deliver(port(server.url, { credentials }));
      assert.equal(server.requests[0].headers.authorization, authorization);
      await red.logged(/suspended as transport/);
      const shown = [await red.api(`messages/${id}`), (await red.request("GET", "/flows")).body, red.statuses, red.log];
      assert.doesNotMatch(JSON.stringify(shown), /sesame/);
    });
  }

  describe("with a tls-config node @full", () => {
    let far, own;
    before(function () {
      [far, own] = [makeCertificate(this), makeCertificate(this)];
    });
    const tls = (settings) => ({
      id: "tls",
      type: "tls-config",
      cert: "",
      key: "",
      ca: "",
      verifyservercert: true,
      ...settings,
    });

    it("trust its authority, and show its client certificate", async () => {
      const server = await serve(() => 200, { tls: { ...far, ca: own.cert, requestCert: true } });
      const credentials = { cadata: String(far.cert), certdata: String(own.cert), keydata: String(own.key) };
      assert.equal((await deliver(tls({ credentials }), port(server.url, { tls: "tls" }))).state, "done");
    });

    it("trust an authority from a file", async () => {
      const { url } = await serve(() => 200, { tls: far });
      fs.writeFileSync(red.path("ca.pem"), far.cert);
      assert.equal((await deliver(tls({ ca: red.path("ca.pem") }), port(url, { tls: "tls" }))).state, "done");
    });

    it("send to an unknown server only if it says not to verify", async () => {
      const server = await serve(() => 200, { tls: far });
      const out = port(server.url, { tls: "tls" });
      assert.deepEqual([(await deliver(tls(), out)).failure.reason, server.requests.length], ["transport", 0]);
      assert.equal((await deliver(tls({ verifyservercert: false }), out)).state, "done");
    });

    it("verify the server if the node leaves that setting out", async () => {
      const server = await serve(() => 200, { tls: far });
      const { state } = await deliver(tls({ verifyservercert: undefined }), port(server.url, { tls: "tls" }));
      assert.deepEqual([state, server.requests.length], ["suspended", 0]);
    });

    it("hold their messages while it is missing or names a file that is", async () => {
      const { url } = await serve(() => 200, { tls: far });
      for (const config of [[], [tls({ ca: red.path("missing.pem") })]]) {
        await red.reset([f.broker(), ...config, port(url, { tls: "tls" })]);
        red.send("out", { payload: "a" });
        await red.messagesAtRest({ state: "queued" });
        assert.equal((await red.status("out", /^tls: /)).fill, "red");
      }
    });
  });
});
