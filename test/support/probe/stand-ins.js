// Nodes that behave as some from the palette do. Each appends the payloads that it delivers to its `file`.
const fs = require("node:fs");

module.exports = function (RED) {
  const register = (type, handlerFor) =>
    RED.nodes.registerType(type, function (config) {
      RED.nodes.createNode(this, config);
      const deliver = ({ payload }) => fs.appendFileSync(config.file, `${payload}\n`);
      this.on("input", handlerFor(this, deliver));
    });

  register("sink", (node, deliver) => (msg, _send, done) => {
    if (msg.payload === "unfit") node.warn("Cannot use this payload");
    else deliver(msg);
    done();
  });

  // Takes no `done`, and tells of a failure in `msg.error`.
  register("query", (node, deliver) => (msg) => {
    delete msg.error;
    if (msg.payload === "bad") msg.error = { code: 2627, message: "Duplicate key" };
    else if (msg.payload === "away") msg.error = { message: "No connection", toString: () => "No connection" };
    else deliver(msg);
    setImmediate(() => node.send(msg));
  });

  // Answers with a new object, unless it is set to keep the message's properties.
  const device = (node, deliver) => (msg) => {
    if (msg.payload === "unheard") return;
    deliver(msg);
    const kept = node.keepMsgProperties ? msg : {};
    setTimeout(() => node.send({ ...kept, payload: `answer to ${msg.payload}` }), 10);
  };
  register("device", device);
  register("modbus-write", device);

  register("early device", (node, deliver) => (msg, send, done) => {
    deliver(msg);
    done();
    setTimeout(() => send(msg.keep ? msg : { payload: `answer to ${msg.payload}` }), 30);
  });

  register("renaming device", (node, deliver) => (msg, send, done) => {
    deliver(msg);
    send({ _msgid: RED.util.generateId(), payload: `answer to ${msg.payload}` });
    done();
  });

  // Passes a message on after as many milliseconds as its payload says.
  register("slow", (node, deliver) => (msg) => {
    deliver(msg);
    setTimeout(() => node.send(msg), msg.payload);
  });

  // Like a dashboard's widget, it takes a message with no browser open.
  register("ui_text", (node, deliver) => (msg) => deliver(msg));

  // Whichever transfer ends, it sends the last message that it got.
  register("ftp in", (node, deliver) => (msg) => {
    node.latest = msg;
    setTimeout(() => {
      deliver(msg);
      node.send(node.latest);
    }, 10);
  });

  register("progress", (node, deliver) => (msg) => {
    deliver(msg);
    node.send({ payload: "under way" });
    node.send(msg);
  });
};
