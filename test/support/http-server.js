const http = require("node:http");
const https = require("node:https");

/**
 * A loopback server that records each request as `{method, url, headers, body, text, socket}`.
 * `answer(request, res)` gives a status, `{status, headers, body}` or a promise of either; when it gives nothing,
 * the response is left to it. `options` has a fixed `port` and, for HTTPS, `tls`.
 */
async function startHttpServer(answer = () => 200, { port = 0, tls } = {}) {
  const requests = [];

  async function serve(req, res) {
    const chunks = await req.toArray().catch(() => undefined);
    if (!chunks) return;
    const { method, url, headers, socket } = req;
    const body = Buffer.concat(chunks);
    const request = { method, url, headers, body, text: body.toString(), socket };
    requests.push(request);
    const given = await answer(request, res);
    if (given === undefined) return;
    const response = typeof given === "number" ? { status: given } : given;
    res.writeHead(response.status ?? 200, response.headers).end(response.body);
  }

  const server = tls ? https.createServer(tls, serve) : http.createServer(serve);
  await new Promise((resolve, reject) => server.on("error", reject).listen(port, "127.0.0.1", resolve));
  return {
    server,
    requests,
    port: server.address().port,
    url: `${tls ? "https" : "http"}://127.0.0.1:${server.address().port}`,
    close: () =>
      new Promise((resolve) => {
        server.close(() => resolve());
        server.closeAllConnections();
      }),
  };
}

module.exports = { startHttpServer };
