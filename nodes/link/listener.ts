import { once } from "node:events";
import http2, { type IncomingHttpHeaders, type ServerHttp2Session, type ServerHttp2Stream } from "node:http2";
import type { Socket } from "node:net";
import { SettingError } from "../settings/fields.js";
import { codeOf } from "../model/failure.js";
import type { TcpAddress } from "./address.js";
import { Connection, SESSION_OPTIONS, type LinkContext } from "./connection.js";
import { Exchange, greetingOf, guard, headersOf, readGreeting } from "./exchange.js";
import { NO_PROOF, secureServer } from "./secure.js";

/**
 * Of more connections than this that have yet to prove the secret, the oldest is closed. So idle strangers can neither
 * use up file descriptors nor shut a broker out.
 */
const MAX_UNPROVED = 256;

const endsOf = (socket: Socket) => `${socket.remoteAddress} ${socket.remotePort} ${socket.localAddress}`;

/** @throws SettingError */
export async function listen(address: TcpAddress, context: LinkContext): Promise<{ close(): Promise<void> }> {
  const server = secureServer(context.key);
  const connections = new Set<Connection>();
  const unproved = new Map<string, Connection>();

  server.on("connection", (tcp: Socket) => {
    const [ends, from] = [endsOf(tcp), tcp.remoteAddress ?? "an unknown address"];
    const connection = new Connection(tcp, context.beatMs);
    if (unproved.size >= MAX_UNPROVED)
      unproved.values().next().value?.refuse("too many were waiting to prove the secret");
    connections.add(connection);
    unproved.set(ends, connection);
    void connection.ended.then(({ reason, refused }) => {
      connections.delete(connection);
      if (unproved.get(ends) === connection) unproved.delete(ends);
      // A connection that closes without sending a byte is only a port check, and is not logged.
      const failedProof = !connection.secured && tcp.bytesRead > 0 && server.listening;
      if (refused || failedProof)
        context.options.log(`Closed a connection from ${from}: ${refused ? reason : NO_PROOF}.`);
    });
  });
  server.on("secureConnection", (socket) => {
    const connection = unproved.get(endsOf(socket));
    if (!connection) return void socket.destroy();
    unproved.delete(endsOf(socket));
    connection.endWith(socket);
    accept(
      connection.startSession(socket, (stream) => http2.performServerHandshake(stream, SESSION_OPTIONS)),
      connection,
      context,
    );
  });

  try {
    await once(server.listen(address), "listening");
  } catch (error) {
    const code = codeOf(error);
    const why = code === "EADDRINUSE" ? "it is already in use" : code;
    const setting = code === "EADDRINUSE" || code === "EACCES" ? "port" : "host";
    throw new SettingError(setting, `cannot listen on ${address.host}:${address.port}: ${why}`);
  }
  server.on("error", (error) => context.options.log(`Cannot accept a connection (${codeOf(error)}).`));

  return {
    close() {
      for (const connection of connections) connection.end("this broker is closing");
      return new Promise((resolve) => server.close(() => resolve()));
    },
  };
}

function accept(session: ServerHttp2Session, connection: Connection, context: LinkContext): void {
  let exchange: Exchange | undefined;

  function greet(hello: ServerHttp2Stream, headers: IncomingHttpHeaders): void {
    const identity = readGreeting(headers);
    if (typeof identity === "string") {
      // Our own version goes out first, so that the far side can say what is wrong too.
      hello.respond({ ":status": 400, ...greetingOf(context.options) });
      return connection.refuseSoon(identity);
    }
    hello.respond({ ":status": 200, ...greetingOf(context.options) });
    hello.once("close", () => connection.end("the connection was closed"));
    exchange = new Exchange(connection, context.options, identity, (number, bytes) => push(hello, number, bytes));
    context.opened(exchange.peer, connection);
  }

  function push(hello: ServerHttp2Stream, number: number, bytes: Buffer): void {
    hello.pushStream({ ":path": "/request" }, (error, stream) => {
      if (error) return connection.end(`a stream failed (${codeOf(error)})`);
      guard(connection, stream);
      exchange?.write(() => {
        stream.respond({ "esb-request": number, "content-length": bytes.length });
        stream.end(bytes);
      });
    });
  }

  session.on("stream", (stream, headers) => {
    guard(connection, stream);
    if (connection.closeReason || connection.refusal || stream.closed) return;
    const path = headers[":path"];
    if (!exchange && path === "/hello") {
      greet(stream, headers);
    } else if (exchange && path === "/request") {
      exchange.serve(stream, headers, (answer) => {
        stream.respond(headersOf(answer));
        stream.end(answer.bytes);
      });
    } else if (exchange && path === "/answer") {
      exchange.settle(Number(headers["esb-request"]), stream, headers);
      stream.once("end", () => exchange?.write(() => stream.respond({ ":status": 204 })));
    } else {
      connection.refuse("it broke the protocol (an unexpected request)");
    }
  });
}
