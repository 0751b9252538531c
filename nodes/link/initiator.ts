import http2, { type ClientHttp2Session, type ClientHttp2Stream, type IncomingHttpHeaders } from "node:http2";
import net from "node:net";
import type { LinkOptions, Peer } from "../model/link.js";
import type { TcpAddress } from "./address.js";
import { Connection, SESSION_OPTIONS, type LinkContext } from "./connection.js";
import { Exchange, greetingOf, guard, headersOf, readGreeting } from "./exchange.js";
import { NO_PROOF, provedKey, secureClient } from "./secure.js";

/** Opens one connection. `opened` is called if and when it is greeted. */
export function connect(address: TcpAddress, context: LinkContext, opened: (peer: Peer) => void): Connection {
  const tcp = net.connect({ ...address, noDelay: true });
  const connection = new Connection(tcp, context.beatMs);
  tcp.once("connect", () => {
    const socket = secureClient(tcp, context.key);
    connection.endWith(socket);
    socket.once("secureConnect", () => {
      if (!provedKey(socket)) return connection.refuse(NO_PROOF);
      const session = connection.startSession(socket, (stream) =>
        http2.connect("https://broker", { ...SESSION_OPTIONS, createConnection: () => stream }),
      );
      greet(session, connection, context.options, (peer) => {
        opened(peer);
        context.opened(peer, connection);
      });
    });
  });
  return connection;
}

function greet(
  session: ClientHttp2Session,
  connection: Connection,
  options: LinkOptions,
  opened: (peer: Peer) => void,
): void {
  const post = (path: string, headers: http2.OutgoingHttpHeaders) =>
    guard(connection, session.request({ ":method": "POST", ":path": path, ...headers }));
  let exchange: Exchange | undefined;

  function send(number: number, bytes: Buffer): void {
    const stream = post("/request", { "content-length": bytes.length });
    stream.once("response", (headers) => exchange?.settle(number, stream, headers));
    stream.end(bytes);
  }

  const hello = post("/hello", greetingOf(options));
  hello.once("close", () => connection.end("the connection was closed"));
  hello.once("response", (headers) => {
    const identity = readGreeting(headers);
    if (typeof identity === "string") return connection.refuse(identity);
    if (connection.closeReason) return;
    exchange = new Exchange(connection, options, identity, send);
    opened(exchange.peer);
  });
  hello.resume();

  // The listener's requests come as server pushes.
  session.on("stream", (stream: ClientHttp2Stream) => {
    guard(connection, stream).once("push", (headers: IncomingHttpHeaders) => {
      if (!exchange) return connection.refuse("it sent a request before its greeting");
      exchange.serve(stream, headers, (answer) => {
        post("/answer", { "esb-request": headers["esb-request"], ...headersOf(answer) })
          .resume()
          .end(answer.bytes);
      });
    });
  });
}
