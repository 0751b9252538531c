import type { Http2Session } from "node:http2";
import type { Socket } from "node:net";
import { Duplex } from "node:stream";
import type { TLSSocket } from "node:tls";
import type { LinkOptions, Peer } from "../model/link.js";
import { MIB } from "../model/message.js";
import { codeOf } from "../model/failure.js";
import { reasonOf } from "./secure.js";

const GREETING_BEATS = 10;
const SILENT_BEATS = 6;
/** Fills a link of 2.5 Gbit/s with a round trip of 50 ms. */
const WINDOW_BYTES = 16 * MIB;

/** Only a broker that has proved the secret gets a session, so Node's limits for a public server are lifted. */
export const SESSION_OPTIONS = {
  settings: { initialWindowSize: WINDOW_BYTES },
  maxSessionMemory: 1_000_000,
  maxReservedRemoteStreams: 1_000_000,
  maxOutstandingPings: 1_000_000,
};

/** What every connection of one broker shares. */
export interface LinkContext {
  options: LinkOptions;
  key: Buffer;
  /** The time between heartbeats. */
  beatMs: number;
  /** The connection is greeted, and `peer` can be used until it ends. */
  opened(peer: Peer, connection: Connection): void;
}

export interface CloseReason {
  reason: string;
  /** The far side did wrong, as opposed to going away. */
  refused: boolean;
}

/** The life of one TCP connection: its deadlines, and the one way in which it ends. */
export class Connection {
  readonly ended: Promise<CloseReason>;
  closeReason: CloseReason | undefined;
  /** Why the connection is about to be refused. */
  refusal: string | undefined;
  /** Both sides have said who they are. */
  greeted = false;
  private resolveEnded!: (reason: CloseReason) => void;
  private session: Http2Session | undefined;
  private readonly heartbeat: NodeJS.Timeout;
  private beats = 0;
  private greetBy = GREETING_BEATS;
  private heard = { bytes: 0, atBeat: 0 };

  constructor(
    private readonly tcp: Socket,
    beatMs: number,
  ) {
    this.ended = new Promise((resolve) => (this.resolveEnded = resolve));
    this.heartbeat = setInterval(() => this.beat(), beatMs);
    this.endWith(tcp);
  }

  get secured(): boolean {
    return this.session !== undefined;
  }

  /** Ends the connection when this socket fails or closes. */
  endWith(socket: Socket): void {
    socket.on("error", (error) => this.end(reasonOf(error)));
    socket.on("close", () => this.end("the connection was closed"));
  }

  /** Starts HTTP/2 on the secured socket. */
  startSession<Session extends Http2Session>(socket: TLSSocket, start: (stream: Duplex) => Session): Session {
    const session = start(alwaysReading(socket));
    this.session = session;
    session.on("error", (error) => this.refuse(`it broke the protocol (${codeOf(error)})`));
    session.on("close", () => this.end("the connection was closed"));
    session.once("remoteSettings", () => session.destroyed || session.setLocalWindowSize(WINDOW_BYTES));
    return session;
  }

  refuse(reason: string): void {
    this.end(reason, true);
  }

  /** Refuses, but leaves the far side at least one heartbeat to read the response that says why. */
  refuseSoon(reason: string): void {
    this.refusal = reason;
    this.greetBy = this.beats + 2;
  }

  end(reason: string, refused = false): void {
    if (this.closeReason) return;
    this.closeReason = this.refusal ? { reason: this.refusal, refused: true } : { reason, refused };
    clearInterval(this.heartbeat);
    this.tcp.destroy();
    // This may be running inside one of the session's own callbacks.
    setImmediate(() => this.session?.destroy());
    this.resolveEnded(this.closeReason);
  }

  /**
   * Any byte is a sign of life, since on a slow link the answer to a ping waits behind data. Heartbeats are counted rather
   * than time, so that a pause of this process is not blamed on the link.
   */
  private beat(): void {
    this.beats++;
    if (this.tcp.bytesRead !== this.heard.bytes) this.heard = { bytes: this.tcp.bytesRead, atBeat: this.beats };
    if (!this.greeted) {
      if (this.beats >= this.greetBy) this.refuse("it did not answer in time");
    } else if (this.beats - this.heard.atBeat >= SILENT_BEATS) {
      this.end("it stopped answering");
    } else if (this.session && !this.session.destroyed) {
      this.session.ping(() => undefined);
    }
  }
}

/**
 * Node's HTTP/2 stops reading while a write is pending. Two brokers that both send much would wait for each other for
 * ever, and one on a slow link would hear no pings. So writes complete at once; the flow-control window bounds them.
 */
function alwaysReading(socket: TLSSocket): Duplex {
  const stream = new Duplex({
    read: () => socket.resume(),
    writev(chunks, done) {
      if (socket.writable) socket.write(Buffer.concat(chunks.map(({ chunk }) => chunk as Buffer)));
      done();
    },
  });
  socket.on("data", (chunk: Buffer) => stream.push(chunk) || socket.pause());
  return stream;
}
