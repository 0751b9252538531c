import type { Http2Stream, IncomingHttpHeaders, OutgoingHttpHeaders } from "node:http2";
import { unescape } from "node:querystring";
import type { LinkOptions, Peer } from "../model/link.js";
import { codeOf } from "../model/failure.js";
import type { Connection } from "./connection.js";

const VERSION = "1";
const NOTHING = Buffer.alloc(0);

type Identity = Pick<Peer, "instanceId" | "maxFrameBytes">;

export interface Response {
  outcome: "done" | "failed";
  bytes: Buffer;
}

export const greetingOf = ({ instanceId, maxFrameBytes }: Identity): OutgoingHttpHeaders => ({
  "esb-version": VERSION,
  "esb-instance": encodeURIComponent(instanceId),
  "esb-max-frame": Math.floor(maxFrameBytes),
});

/** Who the far side is, or why it is refused. */
export function readGreeting(headers: IncomingHttpHeaders): Identity | string {
  const { "esb-version": version, "esb-instance": instance, "esb-max-frame": limit } = headers;
  if (version !== VERSION)
    return `it speaks protocol version ${Number(version) || "unknown"}, and this broker ${VERSION}`;
  if (typeof instance !== "string" || instance === "" || !(Number(limit) >= 0)) return "its greeting is incomplete";
  return { instanceId: unescape(instance), maxFrameBytes: Number(limit) };
}

/** Without its stream a request would wait for ever, so a stream that fails takes the connection with it. */
export function guard<Stream extends Http2Stream>(connection: Connection, stream: Stream): Stream {
  const check = () => stream.rstCode && connection.refuse("it broke the protocol (a stream was reset)");
  stream.on("error", check).on("close", check).on("end", check);
  return stream;
}

/** The requests of one greeted connection, in both directions. `send` puts a numbered request on the wire. */
export class Exchange {
  readonly peer: Peer;
  private readonly waiting = new Map<number, (answer: Response | Error) => void>();
  private lastNumber = 0;

  constructor(
    private readonly connection: Connection,
    private readonly options: LinkOptions,
    identity: Identity,
    private readonly send: (number: number, bytes: Buffer) => void,
  ) {
    connection.greeted = true;
    this.peer = { ...identity, request: (bytes, signal) => this.request(bytes, signal) };
    void connection.ended.then(({ reason }) => {
      for (const settle of this.waiting.values()) settle(this.lost(reason));
    });
  }

  /** Reads a request from a stream, and gives `reply` the answer unless the connection has ended by then. */
  serve(stream: Http2Stream, headers: IncomingHttpHeaders, reply: (answer: Response) => void): void {
    this.read(stream, headers, async (request) => {
      const answer = await this.answer(request);
      this.write(() => reply(answer));
    });
  }

  /** Reads from a stream the answer to our request `number`. */
  settle(number: number, stream: Http2Stream, headers: IncomingHttpHeaders): void {
    const outcome = headers["esb-outcome"] === "done" ? "done" : "failed";
    this.read(stream, headers, (bytes) => this.waiting.get(number)?.({ outcome, bytes }));
  }

  /** Runs a write on an open connection; one that throws ends it. */
  write(action: () => void): void {
    if (this.connection.closeReason) return;
    try {
      action();
    } catch (error) {
      this.connection.end(`a stream failed (${codeOf(error)})`);
    }
  }

  private request(bytes: Buffer, signal: AbortSignal | undefined): Promise<Buffer> {
    return new Promise((resolve, reject) => {
      const { instanceId, maxFrameBytes } = this.peer;
      signal?.throwIfAborted();
      if (this.connection.closeReason) throw this.lost(this.connection.closeReason.reason);
      if (bytes.length > maxFrameBytes) {
        throw new RangeError(
          `A request of ${bytes.length} bytes is over the limit of ${maxFrameBytes} at broker ${instanceId}.`,
        );
      }
      const number = ++this.lastNumber;
      // The stream is left to finish: HTTP/2 takes a burst of resets for an attack and closes the connection.
      const abort = () =>
        settle(new Error(`The request to broker ${instanceId} was given up.`, { cause: signal?.reason }));
      const settle = (answer: Response | Error) => {
        this.waiting.delete(number);
        signal?.removeEventListener("abort", abort);
        if (answer instanceof Error) reject(answer);
        else if (answer.outcome === "done") resolve(answer.bytes);
        else reject(new Error(`Broker ${instanceId} could not answer the request.`));
      };
      this.waiting.set(number, settle);
      signal?.addEventListener("abort", abort);
      this.write(() => this.send(number, bytes));
    });
  }

  private async answer(request: Buffer): Promise<Response> {
    try {
      const bytes = await this.options.handle(request, this.peer);
      if (bytes.length <= this.peer.maxFrameBytes) return { outcome: "done", bytes };
      this.options.log(
        `An answer was over the limit of ${this.peer.maxFrameBytes} bytes at broker ${this.peer.instanceId}.`,
      );
    } catch {
      // The error's text may quote content, so the far side learns only that it failed.
    }
    return { outcome: "failed", bytes: NOTHING };
  }

  private read(stream: Http2Stream, headers: IncomingHttpHeaders, use: (bytes: Buffer) => unknown): void {
    // HTTP/2 itself resets a stream that carries more than it declared.
    const declared = Number(headers["content-length"]);
    if (Number.isNaN(declared)) return this.connection.refuse("it sent a frame without a length");
    const limit = this.options.maxFrameBytes;
    if (declared > limit) return this.connection.refuse(`it sent a frame over the limit of ${limit} bytes`);
    const chunks: Buffer[] = [];
    stream.on("data", (chunk: Buffer) => chunks.push(chunk));
    stream.on("end", () => {
      const bytes = Buffer.concat(chunks.splice(0));
      if (bytes.length !== declared) this.connection.end("a frame was cut off");
      if (!this.connection.closeReason) use(bytes);
    });
  }

  private lost(reason: string): Error {
    return new Error(`The link to broker ${this.peer.instanceId} ended: ${reason}.`);
  }
}

export const headersOf = ({ outcome, bytes }: Response): OutgoingHttpHeaders => ({
  "esb-outcome": outcome,
  "content-length": bytes.length,
});
