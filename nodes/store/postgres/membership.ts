import { randomUUID } from "node:crypto";
import type { DriverListener } from "../driver.js";
import type { Address } from "./address.js";
import { causeOf, Link, type Session } from "./link.js";
import { News, type Change } from "./news.js";
import { migrate } from "./schema.js";
import type { Skew } from "./skew.js";

const BEATS_PER_LEASE = 8;
/** Every so many beats, all queues are looked at, in case an instance died between a commit and its notification. */
const BEATS_PER_POLL = 3;

/** This instance among the others: its lease, and the takeover of those whose leases run out. */
export class Membership {
  readonly id = randomUUID();

  /** It has a connection of its own, so that no long write or read delays a renewal. */
  private readonly link: Link;
  private readonly news: News;
  private joining?: Promise<void>;
  private joined = false;
  private timer?: NodeJS.Timeout;
  private beats = 0;
  private troubled = false;
  private closed = false;

  constructor(
    private readonly address: Address,
    private readonly listener: DriverListener,
    private readonly skew: Skew,
    private readonly leaseMs: number,
    /** The connection for statements that may wait for others. */
    private readonly upkeep: Link,
  ) {
    this.link = new Link(address, (session) => this.prepare(session));
    this.news = new News(this.id, address, upkeep, listener);
  }

  /** Resolves once the store is ready and this instance is known to the others. */
  join(): Promise<void> {
    return (this.joining ??= this.enrol().then(
      () => {
        this.joined = true;
        this.beatSoon();
      },
      (error: unknown) => {
        this.joining = undefined;
        throw error;
      },
    ));
  }

  /** Also after its work was taken over, once it has forgotten its claims. */
  async enrol(): Promise<void> {
    await this.link.query("SELECT enrol($1)", [this.id]);
    if (this.joined) await this.news.collect();
  }

  announce(change: Change): void {
    this.news.announce(change);
  }

  /** Has every instance, this one too, look at all queues. */
  stirAll(): void {
    this.news.announceAll();
    this.listener.changed();
  }

  /** Gives up its claims at once. If the database is away, its lease runs out instead. */
  async leave(): Promise<void> {
    this.closed = true;
    clearTimeout(this.timer);
    await this.joining?.catch(() => {});
    if (this.joined)
      await this.upkeep.query("SELECT leave($1)", [this.id]).then(
        () => this.news.close(true),
        (error: unknown) => this.report("give up its lease", error),
      );
    await Promise.all([this.news.close(false), this.link.close()]);
  }

  /** The format is checked for each new connection: the store may have been restored or upgraded meanwhile. */
  private async prepare(session: Session): Promise<void> {
    await session.script("BEGIN");
    await migrate(session, this.address.schema);
    await session.script("COMMIT");
    await this.news.listen(session);
    await this.skew.measure(session);
  }

  private beatSoon(): void {
    if (!this.closed) this.timer = setTimeout(() => void this.beat(), this.leaseMs / BEATS_PER_LEASE);
  }

  private async beat(): Promise<void> {
    const lease = `${this.leaseMs} milliseconds`;
    let stir = ++this.beats % BEATS_PER_POLL === 0 || this.troubled;
    try {
      const renewal = "SELECT * FROM renew($1, $2)";
      const { enrolled, overdue } = await this.link.row<{ enrolled: boolean; overdue: boolean }>(renewal, [
        this.id,
        lease,
      ]);
      await this.skew.measure(await this.link.session());
      this.troubled = false;
      stir ||= !enrolled;
      if (overdue) void this.takeOver(lease);
      void this.news.collect();
    } catch (error) {
      if (!this.closed) this.report("renew its lease", error);
      stir = this.troubled = true;
    }
    if (stir && !this.closed) this.listener.changed();
    this.beatSoon();
  }

  private async takeOver(lease: string): Promise<void> {
    try {
      await this.upkeep.query("SELECT take_over($1)", [lease]);
      if (!this.closed) this.stirAll();
    } catch (error) {
      if (!this.closed) this.report("take over from another instance", error);
    }
  }

  private report(task: string, error: unknown): void {
    this.listener.failed?.(task, causeOf(error));
  }
}
