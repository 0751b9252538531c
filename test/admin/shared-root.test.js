const assert = require("node:assert/strict");
const fs = require("node:fs");
const path = require("node:path");
const f = require("../support/flows.js");
const { VERSIONS } = require("../support/node-red-5.js");
const { NodeRed } = require("../support/node-red.js");
const { scratchFolder } = require("../support/scratch.js");
const { payloads } = require("../support/suite.js");
const { authSettings, logIn } = require("./setup.js");

const METHODS = ["get", "post", "put", "patch", "delete"];
/** The last four look like calls of the admin API. */
const PATHS = [
  "/esb",
  "/esb/orders",
  "/esb/orders/7/lines",
  "/esb/preview/order",
  "/esb/orders/messages",
  "/esb/orders/messages/resume",
  "/esb/broker/orders",
];

/** Each endpoint answers with the payload that it got. */
const echoing = (paths, methods = METHODS, settings = {}) =>
  paths.flatMap((url) =>
    methods.map((method) => f.node("http in", `${method} ${url}`, { url, method, ...settings }, "response")),
  );
const response = f.node("http response", "response", {});

for (const [version, optionsFor] of Object.entries(VERSIONS)) {
  for (const guarded of [false, true]) {
    describe(`A flow's endpoint under /esb, ${guarded ? "with" : "without"} adminAuth (${version})`, () => {
      let red, admin;
      before(async function () {
        const pages = scratchFolder();
        fs.mkdirSync(path.join(pages, "esb"));
        fs.writeFileSync(path.join(pages, "esb/help.txt"), "a page");
        const flows = [
          f.broker(),
          response,
          ...echoing(PATHS),
          ...echoing(["/esb/raw"], ["post"], { skipBodyParsing: true }),
          ...echoing(["/esb/:site/metrics"], ["get"]),
          ...f.httpPort("in", {}, "out", { url: "/esb/invoices" }),
          ...f.sink("out"),
        ];
        const settings = `httpStatic: ${JSON.stringify(pages)}, ${guarded ? authSettings() : ""}`;
        red = await NodeRed.start({ ...(await optionsFor(this)), flows, settings });
        admin = guarded ? await logIn(red, "admin") : {};
      });
      after(() => red?.stop());

      it("is reached at any depth, by any method, and from another site", async () => {
        for (const url of PATHS) {
          for (const method of METHODS) {
            const sent = method === "get" ? [`${url}?n=7`, undefined] : [url, { n: "7" }];
            const { status, body, headers } = await red.request(method.toUpperCase(), ...sent, {
              origin: "http://shop.test",
            });
            assert.deepEqual([status, body, headers.get("cache-control")], [200, { n: "7" }, null], `${method} ${url}`);
          }
          assert.equal((await red.request("HEAD", url)).status, 200, url);
        }
        assert.equal((await red.request("GET", "/esb/help.txt")).body, "a page");
      });

      it("gets its body, also of a type that the editor's own parsers read", async () => {
        const post = async (url, body, type) => (await red.post(url, body, { "content-type": type })).body;
        assert.deepEqual(await post("/esb/orders", "a=1&b[c]=2", "application/x-www-form-urlencoded"), {
          a: "1",
          b: { c: "2" },
        });
        assert.equal(await post("/esb/orders", "<a/>", "application/xml"), "<a/>");
        assert.equal(await post("/esb/raw", '{ "a":', "application/json"), '{ "a":');
        assert.equal((await red.post("/esb/invoices", { id: 1 })).status, 202);
        assert.deepEqual(payloads(await red.seenAtRest("out.out")), [{ id: 1 }]);
      });

      it("takes no call away from the admin API, which keeps its guard and its errors", async () => {
        assert.deepEqual((await red.request("GET", "/esb/north/metrics?n=1")).body, { n: "1" });
        assert.match((await red.request("GET", "/esb/broker/metrics", undefined, admin)).body, /^# HELP/m);
        for (const [url, status, error] of [
          ["/esb/broker/metrics", 200, undefined],
          ["/esb/%62roker/metrics", 200, undefined],
          ["/esb/none/ports", 404, "No running broker has this id."],
          ["/esb/broker/nothing", 404, "The admin API has no such call."],
        ]) {
          const answer = await red.request("GET", url, undefined, admin);
          assert.deepEqual([answer.status, answer.body.error], [status, error], url);
          assert.equal((await red.request("GET", url)).status, guarded ? 401 : status, url);
        }
      });
    });
  }
}

describe("A flow's endpoint with httpNodeRoot /esb and httpNodeAuth", () => {
  let red;
  after(() => red?.stop());

  it("is reached through its own guard, beside the admin API", async () => {
    const settings = `httpNodeRoot: "/esb",
      httpNodeAuth: (req, res, next) => (req.headers["x-key"] === "key" ? next() : res.sendStatus(401)),`;
    red = await NodeRed.start({ flows: [f.broker(), response, ...echoing(["/orders/messages"], ["get"])], settings });
    const get = (headers) => red.request("GET", "/esb/orders/messages?n=1", undefined, headers);
    assert.deepEqual([(await get()).status, (await get({ "x-key": "key" })).body], [401, { n: "1" }]);
    assert.deepEqual((await red.api("messages")).messages, []);
  });
});
