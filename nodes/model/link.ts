/** A broker at the other end of one open connection, which has proved the shared secret. */
export interface Peer {
  readonly instanceId: string;
  /** The largest request that it takes. A larger one is rejected without being sent. */
  readonly maxFrameBytes: number;
  /**
   * Gives the answer of the far broker's `handle`. Rejects when that throws, the connection ends or `signal` aborts;
   * the request may have been handled all the same. Requests can overtake each other, and the caller bounds how many
   * bytes it has in flight.
   */
  request(bytes: Buffer, signal?: AbortSignal): Promise<Buffer>;
}

export interface LinkOptions {
  secret: string;
  instanceId: string;
  listen?: { host: string; port: number };
  /** The largest request or answer that this broker takes. */
  maxFrameBytes: number;
  /** Answers a request, and must settle. What it throws is neither logged nor sent. */
  handle(request: Buffer, from: Peer): Promise<Buffer>;
  /** Called for each new connection, whoever opened it, before its first request is handled. It must not throw. */
  connected(peer: Peer): void;
  log(text: string): void;
  /** The time between pings, a second by default. Every other wait of the link is a multiple of it. */
  beatMs?: number;
}

export interface Links {
  /**
   * The broker at `tcp://host:port/`. From the first call on, the connection is kept open and reopened. Only the first
   * attempt is waited for: after that, this rejects at once while the link is down. A bad address is a SettingError.
   */
  dial(address: string): Promise<Peer>;
  /** Closes a dialled connection and stops reopening it. */
  hangUp(address: string): void;
  /** The open connections to an instance, whoever opened them, the newest first. */
  peers(instanceId: string): Peer[];
  close(): Promise<void>;
}

export type OpenLinks = (options: LinkOptions) => Promise<Links>;
