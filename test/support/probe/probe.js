// Loaded into the Node-RED under test: lets the test send messages, and shows it messages, statuses and starts.
const path = require("node:path");
const { lookAtBroker } = require("../rest.js");

/** The brokers that are running. */
function brokersOf(RED) {
  // The copy of the package that this Node-RED has loaded, which may be an installed one.
  const installed = path.join(RED.settings.userDir, "node_modules/@durable-esb/node-red-esb");
  const { brokerOf } = require(path.join(installed, "dist/palette/broker/runtime.js"));
  const brokers = [];
  RED.nodes.eachNode(({ id, type }) => {
    try {
      if (type === "esb-broker") brokers.push(brokerOf(RED, id).broker);
    } catch (error) {
      // A broker that is disabled, or has a wrong setting, is not running.
      if (error.constructor.name !== "SettingError") throw error;
    }
  });
  return brokers;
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
    Promise.all(brokersOf(RED).map((broker) => lookAtBroker(broker, dueWithin))).then(
      (brokers) => tell({ look, brokers }),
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
