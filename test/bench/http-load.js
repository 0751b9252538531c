const { randomBytes } = require("node:crypto");
const net = require("node:net");

/**
 * Posts 1 KiB messages to a loopback port over kept-alive connections, each waiting for its answer. It speaks just
 * enough HTTP to leave the machine to the server.
 */
async function postAll(port, path, messages, connections) {
  const body = randomBytes(512).toString("hex");
  const request = Buffer.from(
    `POST ${path} HTTP/1.1\r\nHost: 127.0.0.1\r\nContent-Type: text/plain\r\nContent-Length: ${body.length}\r\n\r\n${body}`,
  );
  let unsent = messages;
  const post = () =>
    new Promise((resolve, reject) => {
      const socket = net.connect({ port, host: "127.0.0.1", noDelay: true }).setEncoding("latin1");
      const next = () => (unsent-- > 0 ? socket.write(request) : resolve(socket.destroy()));
      let answer = "";
      socket.on("connect", next).on("error", reject);
      socket.on("data", (data) => {
        answer += data;
        const head = answer.indexOf("\r\n\r\n");
        if (head < 0 || answer.length < head + 4 + Number(/content-length: (\d+)/i.exec(answer)[1])) return;
        if (!answer.startsWith("HTTP/1.1 20")) return reject(new Error(answer));
        answer = "";
        next();
      });
    });
  await Promise.all(Array.from({ length: connections }, post));
}

module.exports = { postAll };
