import type { Peer } from "../model/link.js";
import type { Connection } from "./connection.js";
import { connect, type Endpoint, type Site } from "./initiator.js";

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
    private readonly endpoint: Endpoint & { name: string },
    private readonly site: Site,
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
    const { host, port, name } = this.endpoint;
    const { beatMs, options } = this.site;
    let openedAt = Infinity;
    this.connection = connect({ host, port }, this.site, (peer) => {
      openedAt = performance.now();
      this.become(Promise.resolve(peer));
    });
    const down = `The link to ${name} is down: ${(await this.connection.ended).reason}.`;
    this.become(Promise.reject(new Error(down)));
    if (this.closed) return;
    // A connection that ends as soon as it opens is a failure too, or two brokers could spin.
    if (performance.now() - openedAt > beatMs) this.failures = 0;
    const beats = Math.min(FIRST_WAIT_BEATS * 2 ** this.failures++, LONGEST_WAIT_BEATS);
    this.retry = setTimeout(() => void this.attempt(), beats * beatMs * (1 - Math.random() / 4));
    options.log(down);
  }

  private become(outcome: Promise<Peer>): void {
    // Nobody may ask while the link is down, and that is no unhandled rejection.
    outcome.catch(() => undefined);
    this.settleFirst(outcome);
    this.peer = outcome;
  }
}
