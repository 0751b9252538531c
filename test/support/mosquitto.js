const { spawn } = require("node:child_process");
const { once } = require("node:events");
const fs = require("node:fs");
const net = require("node:net");
const path = require("node:path");
const { needProgram } = require("./needs.js");
const { freePort, scratchFolder } = require("./scratch.js");
const { until } = require("./wait.js");

/** A real MQTT server on a free loopback port. It keeps sessions and their messages while it is stopped. */
async function startMosquitto(test, { accessList } = {}) {
  const program = needProgram(test, "mosquitto", "mosquitto");
  const [folder, port] = [scratchFolder(), await freePort()];
  const config = path.join(folder, "mosquitto.conf");
  const lines = [`listener ${port} 127.0.0.1`, "allow_anonymous true", "set_tcp_nodelay true", "max_queued_messages 0"];
  lines.push("persistence true", `persistence_location ${folder}/`, `user ${require("node:os").userInfo().username}`);
  if (accessList) {
    fs.writeFileSync(path.join(folder, "acl"), accessList, { mode: 0o600 });
    lines.push(`acl_file ${folder}/acl`);
  }
  fs.writeFileSync(config, lines.join("\n"));

  let child;
  const server = {
    port,
    async start() {
      child = spawn(program, ["-c", config], { stdio: "ignore" });
      await until(async () => {
        const socket = net.connect(port, "127.0.0.1");
        await once(socket, "connect");
        return socket.destroy();
      }, "Mosquitto to listen");
    },
    async stop() {
      if (child.exitCode === null && child.kill()) await once(child, "exit");
    },
  };
  await server.start();
  return server;
}

module.exports = { startMosquitto };
