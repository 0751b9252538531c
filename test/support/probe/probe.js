// Loaded into the Node-RED under test: lets the test send messages, and shows it messages, statuses and starts.
const { lookAtStore } = require("../rest.js");

/** The stores of the brokers that are running. */
function storesOf(RED) {
  const { brokerOf } = require("../../../dist/palette/broker/runtime.js");
  const stores = [];
  RED.nodes.eachNode(({ id, type }) => {
    try {
      if (type === "esb-broker") stores.push(brokerOf(RED, id).broker.store);
    } catch {
      // A broker that is disabled, or has a wrong setting, has no store.
    }
  });
  return stores;
}

module.exports = function (RED) {
  const tell = (news) => process.connected && process.send(news);
  RED.events.on("flows:started", () => {
    // After the listeners of the brokers, which were added later than this one.
    setImmediate(tell, { started: true });
  });
  RED.events.on("node-status", ({ id, status = {} }) => tell({ id, status }));
  process.on("message", ({ id, messages = [] }) => messages.forEach((msg) => RED.nodes.getNode(id).receive(msg)));
  process.on("message", ({ look, dueWithin }) => {
    if (!look) return;
    Promise.all(storesOf(RED).map((store) => lookAtStore(store, dueWithin))).then(
      (stores) => tell({ look, stores }),
      (error) => tell({ look, error }),
    );
  });
  RED.httpAdmin.delete("/probe/stores", (_request, response) => {
    RED.comms.publish("esb/port-names", [], true);
    void RED.settings.delete("esbStores").then(() => response.sendStatus(204));
  });
  process.on("disconnect", () => process.exit(1));

  // Passes each message on, and gives the test a copy.
  RED.nodes.registerType("probe", function (config) {
    RED.nodes.createNode(this, config);
    this.on("input", (msg, send, done) => {
      tell({ probe: config.id, msg: { ...msg, res: undefined, req: msg.res ? undefined : msg.req } });
      send(msg);
      done();
    });
  });
};
