// Loaded into the Node-RED under test: lets the test send messages, and shows it messages, statuses and starts.
module.exports = function (RED) {
  const tell = (news) => process.connected && process.send(news);
  RED.events.on("flows:started", () => {
    // After the listeners of the brokers, which were added later than this one.
    setImmediate(tell, { started: true });
  });
  RED.events.on("node-status", ({ id, status = {} }) => tell({ id, status }));
  process.on("message", ({ id, messages = [] }) => messages.forEach((msg) => RED.nodes.getNode(id).receive(msg)));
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
