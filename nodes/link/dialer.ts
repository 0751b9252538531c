import type { Peer } from "../model/link.js";
import type { TcpAddress } from "./address.js";
import type { Connection, LinkContext } from "./connection.js";
import { connect } from "./initiator.js";

const FIRST_WAIT_BEATS = 0.1;
const LONGEST_WAIT_BEATS = 4;

/** Keeps one connection to an address open. */
export class Dialer {
  /** Pending during the first attempt, rejected while the link is down. */
  peer: Promise<Peer>;
  private settleFirst!: (outcome: Promise<Peer>) => void;
  private connection: Connection | undefined;
  private retry: NodeJS.Timeout | undefined;
  private failures = 0;
  private closed = false;

  constructor(
    private readonly address: TcpAddress & { name: string },
    private readonly context: LinkContext,
  ) {
    this.peer = new Promise((resolve) => (this.settleFirst = resolve));
    void this.attempt();
  }

  close(): void {
    this.closed = true;
    clearTimeout(this.retry);
    this.connection?.end("this broker hung up");
  }

  private async attempt(): Promise<void> {
    const { host, port, name } = this.address;
    const { beatMs, options } = this.context;
    let openedAt = Infinity;
    this.connection = connect({ host, port }, this.context, (peer) => {
      openedAt = performance.now();
      this.setPeer(Promise.resolve(peer));
    });
    const down = `The link to ${name} is down: ${(await this.connection.ended).reason}.`;
    this.setPeer(Promise.reject(new Error(down)));
    if (this.closed) return;
    // A connection that ends as soon as it opens is a failure too, or two brokers could spin.
    if (performance.now() - openedAt > beatMs) this.failures = 0;
    const beats = Math.min(FIRST_WAIT_BEATS * 2 ** this.failures++, LONGEST_WAIT_BEATS);
    this.retry = setTimeout(() => void this.attempt(), beats * beatMs * (1 - Math.random() / 4));
    options.log(down);
  }

  private setPeer(outcome: Promise<Peer>): void {
    // If nobody asks for the peer while the link is down, Node must not take this for an unhandled rejection.
    outcome.catch(() => undefined);
    this.settleFirst(outcome);
    this.peer = outcome;
  }
}
