// Servers and files that count what a flow has delivered.
const { randomUUID } = require("node:crypto");
const { once } = require("node:events");
const fs = require("node:fs");
const net = require("node:net");
const path = require("node:path");
const { scratchFolder } = require("./scratch.js");

/** A file that is not there yet, and the lines that it comes to hold. */
function newLog(...folders) {
  const file = path.join(scratchFolder(), ...folders, `${randomUUID()}.txt`);
  return { file, lines: () => (fs.existsSync(file) ? fs.readFileSync(file, "utf8").split("\n").slice(0, -1) : []) };
}

/** A loopback server that records each line, and calls `onLine(line, socket)`. */
async function startTcpServer(port = 0, onLine = () => {}) {
  const [lines, sockets] = [[], new Set()];
  const server = net.createServer((socket) => {
    sockets.add(socket.on("error", () => {}));
    socket.on("data", (data) => {
      for (const line of String(data).split("\n").filter(Boolean)) {
        lines.push(line);
        onLine(line, socket);
      }
    });
  });
  await once(server.listen(port, "127.0.0.1"), "listening");
  return {
    lines,
    port: server.address().port,
    close() {
      server.close();
      for (const socket of sockets) socket.destroy();
    },
  };
}

module.exports = { newLog, startTcpServer };
