const assert = require("node:assert/strict");
const fs = require("node:fs");
const path = require("node:path");
const d = require("../dialogs/support.js");
const f = require("../support/flows.js");
const { startPostgres } = require("../support/postgres.js");
const { atRest } = require("../support/rest.js");
const { scratchFolder } = require("../support/scratch.js");
const { payloads } = require("../support/suite.js");

const globals = (values) => ({
  id: "globals",
  type: "global-config",
  env: Object.entries(values).map(([name, value]) => ({ name, value: String(value), type: "str" })),
});
const unset = (setting) => new RegExp(`${setting}: the environment variable \\$\\{\\w+\\} is not set`);

describe("Environment variables in a broker's settings", () => {
  const [site, office] = d.useSites("site", "office");
  const toOffice = () => [
    d.table("outgoing", [{ service: "Orders", address: office.address }]),
    f.sendPort("out", { transport: "service", toService: "Orders", retryRule: "quick" }),
  ];

  it("are put into the store's path", async () => {
    const data = scratchFolder();
    await site.open({ path: "${DATA}/bus.sqlite" }, globals({ DATA: data }), f.sink("out"));
    site.send("out", { payload: 1 });
    assert.deepEqual(payloads(await site.seenAtRest("out.out")), [1]);
    assert.deepEqual([path.join(data, "bus.sqlite"), site.path("${DATA}")].map(fs.existsSync), [true, false]);
  });

  it("make no store when one is unset", async () => {
    await site.open({ path: "${DATA}/bus.sqlite" }, f.httpPort("in", {}, "out"), f.sink("out"));
    await site.status("in", unset("path"));
    assert.equal((await site.post("/in", { id: 1 })).status, 503);
    await site.atRest();
    assert.equal(fs.existsSync(site.path("${DATA}")), false);
  });

  it("are put into the connection, and an unset password is not tried @full", async function () {
    const postgres = await startPostgres(this);
    try {
      await postgres.query("CREATE USER bus SUPERUSER PASSWORD '${PASSWORD}'");
      const connection = "postgres://bus@127.0.0.1:${PORT}/postgres";
      const settings = { store: "postgres", connection, credentials: { password: "${PASSWORD}" } };
      await site.open(settings, globals({ PORT: postgres.port }), f.sink("out"));
      await site.status("out", unset("password"));

      await postgres.query("ALTER USER bus PASSWORD 'right'");
      await site.deploy([site.broker, globals({ PORT: postgres.port, PASSWORD: "right" }), ...f.sink("out")]);
      site.send("out", { payload: 1 });
      assert.deepEqual(payloads(await site.seenAtRest("out.out")), [1]);
      await site.deploy([]);
    } finally {
      await postgres.stop();
    }
  });

  it("are put into the address that it listens on, a route's address and a service's", async () => {
    const byName = "tcp://${HOST}:${PORT}/Stock";
    const variables = globals({ HOST: "127.0.0.1", PORT: office.linkPort });
    const stock = d.service("Stock", { name: `${office.address}Stock` });
    await office.open({ host: "127.0.0.${N}" }, globals({ N: 1 }), d.service("Orders"), stock);
    await site.open(
      {},
      variables,
      d.table("outgoing", [{ service: "Orders", address: "tcp://${HOST}:${PORT}/" }, { address: "TRANSPORT" }]),
      f.sendPort("orders", { transport: "service", toService: "Orders", retryRule: "quick" }),
      f.sendPort("stock", { transport: "service", toService: byName, retryRule: "quick" }),
    );
    for (const id of ["orders", "stock"]) site.send(id, { payload: id });
    await Promise.all([office.seen("Orders.got"), office.seen("Stock.got")]);
    await atRest([site, office]);
    assert.deepEqual(payloads(office.probes["Orders.got"]), ["orders"]);
    assert.deepEqual(payloads(office.probes["Stock.got"]), ["stock"]);
  });

  it("keep the endpoint closed while the secret is unset, also to a broker with the same mistake", async () => {
    await office.open({ credentials: { secret: "${SECRET}" } }, d.service("Orders"));
    await site.open({ credentials: { secret: "${SECRET}" } }, toOffice());
    site.send("out", { payload: "order" });
    await site.messages({ state: "retrying" });
    await Promise.all([office, site].map((each) => each.logged(unset("secret"))));
    await assert.rejects(fetch(`http://127.0.0.1:${office.linkPort}`), ({ cause }) => cause.code === "ECONNREFUSED");
    await office.atRest();
    assert.equal(office.probes["Orders.got"], undefined);

    for (const each of [office, site]) await each.deploy([globals({ SECRET: d.SECRET }), each.broker, ...each.nodes]);
    await office.seen("Orders.got");
    await atRest([site, office]);
    assert.deepEqual(payloads(office.probes["Orders.got"]), ["order"]);
  });

  it("are put into a party's key, whose name lets no one in", async () => {
    const credentials = { partyKeys: JSON.stringify({ acme: "${ACME_KEY}" }) };
    await site.open({ listen: false, credentials }, f.httpPort("in", { partySource: "http" }, "out"), f.sink("out"));
    const post = async (key) => (await site.post("/in", { key }, { authorization: `Bearer ${key}` })).status;
    assert.equal(await post("${ACME_KEY}"), 503);
    await site.status("in", unset("partyKeys"));

    await site.deploy([globals({ ACME_KEY: 'k"1' }), site.broker, ...site.nodes]);
    assert.deepEqual([await post("${ACME_KEY}"), await post('k"1')], [401, 202]);
    const delivered = (await site.seenAtRest("out.out")).map(({ payload, esb }) => [payload.key, esb.party]);
    assert.deepEqual(delivered, [['k"1', "acme"]]);
  });
});
