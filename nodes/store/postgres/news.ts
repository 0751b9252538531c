import type { DriverListener } from "../driver.js";
import type { Address } from "./address.js";
import { causeOf, type Link, type Session } from "./link.js";
import { fromBase64, fromText } from "./values.js";

/** A busy instance notifies no more often than this. */
const GAP_MS = 20;
/** How long news may wait that only changes the counts. */
const COUNTS_GAP_MS = 250;
/** A notification holds 8000 bytes. With more queues than this it names none, which means all. */
const MOST_QUEUES = 500;

/** What a batch did, as far as it concerns others. */
export interface Change {
  queues: number[];
  signals: boolean;
  /** It may have given them something to claim. */
  work: boolean;
}

interface Notice {
  from: string;
  queues?: number[];
  signals: boolean;
}

/**
 * What instances tell each other. Notifications only hasten what a poll would find, so they are sent after the commit:
 * inside it they would make all commits of the server take turns. Signals wait in a table until they are heard.
 */
export class News {
  private queues: Set<number> | "all" = new Set();
  private signals = false;
  private due = false;
  private later?: NodeJS.Timeout;
  private sending?: Promise<void>;
  private collecting: Promise<void> = Promise.resolve();
  private collectionWaits = false;
  /** Signals that have been passed on, and may still be in the table. */
  private heard: number[] = [];
  private closed = false;

  constructor(
    private readonly id: string,
    private readonly address: Address,
    private readonly link: Link,
    private readonly listener: DriverListener,
  ) {}

  async listen(session: Session): Promise<void> {
    session.client.on("notification", ({ payload }) => this.hear(payload ?? ""));
    await session.script(`LISTEN "${this.address.schema}"`);
  }

  announce({ queues, signals, work }: Change): void {
    if (this.closed || (queues.length === 0 && !signals && !work)) return;
    if (this.queues !== "all") for (const queue of queues) this.queues.add(queue);
    this.signals ||= signals;
    if (signals || work) this.sendSoon();
    else this.later ??= setTimeout(() => this.sendSoon(), COUNTS_GAP_MS);
  }

  announceAll(): void {
    this.queues = "all";
    this.announce({ queues: [], signals: true, work: true });
  }

  /** Passes on the signals that wait for this instance. Never rejects: what is missed is there the next time. */
  collect(): Promise<void> {
    if (this.collectionWaits) return this.collecting;
    this.collectionWaits = true;
    return (this.collecting = this.collecting
      .then(() => this.fetchSignals())
      .catch((error: unknown) => {
        if (!this.closed) this.report("hear other instances", error);
      }));
  }

  async close(announce: boolean): Promise<void> {
    if (announce) this.announceAll();
    this.closed = true;
    clearTimeout(this.later);
    await this.sending;
  }

  private report(task: string, error: unknown): void {
    this.listener.failed?.(task, causeOf(error));
  }

  private sendSoon(): void {
    this.due = true;
    this.sending ??= this.sendAll();
  }

  private async sendAll(): Promise<void> {
    do {
      const queues = this.queues === "all" || this.queues.size > MOST_QUEUES ? undefined : [...this.queues];
      const notice: Notice = { from: this.id, queues, signals: this.signals };
      this.queues = new Set();
      this.signals = this.due = false;
      clearTimeout(this.later);
      this.later = undefined;
      const sql = "SELECT pg_notify($1, $2)";
      await this.link
        .query(sql, [this.address.schema, JSON.stringify(notice)], "notify")
        .catch((error: unknown) => this.report("notify other instances", error));
      if (!this.closed) await new Promise((resolve) => setTimeout(resolve, GAP_MS));
    } while (this.due);
    this.sending = undefined;
  }

  private hear(payload: string): void {
    let notice: Partial<Notice>;
    try {
      notice = { ...(JSON.parse(payload) as Notice) };
    } catch {
      // Any program on the database may use a channel of the same name.
      return;
    }
    if (notice.from === this.id || this.closed) return;
    if (notice.signals) void this.collect();
    this.listener.changed(Array.isArray(notice.queues) ? notice.queues : undefined);
  }

  private async fetchSignals(): Promise<void> {
    this.collectionWaits = false;
    const rows = await this.link.query<{ serial: number; topic: string; data: string }>(
      `WITH heard AS (DELETE FROM signals WHERE recipient = $1 AND serial = ANY ($2))
       SELECT serial, topic, encode(data, 'base64') AS data FROM signals
       WHERE recipient = $1 AND serial <> ALL ($2) ORDER BY serial`,
      [this.id, this.heard],
      "signals",
    );
    this.heard = rows.map(({ serial }) => serial);
    if (!this.closed) for (const { topic, data } of rows) this.listener.signal(fromText(topic), fromBase64(data));
  }
}
