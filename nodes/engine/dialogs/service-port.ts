import type { SendPortSettings } from "../../settings/send-port.js";
import type { Query } from "../../store/driver.js";
import { replyDeadlineOf, timeFor } from "../message/caller.js";
import { derivedId } from "../message/ids.js";
import type { Job } from "../port/job.js";
import type { PortHost } from "../port/port.js";
import { postpone } from "../port/requeue.js";
import type { AttemptResult, Jobs } from "../send/attempt.js";
import { SendPort } from "../send/send-port.js";
import type { Dialogs, Outcome } from "./dialogs.js";
import { kept } from "./protocol.js";
import { parcelOf, WINDOW_BYTES, WINDOW_MESSAGES, windowLength } from "./window.js";

/** A delayed message is woken when a route or service appears, so this is only for one that another instance has. */
const DELAY_MS = 60_000;
const MOST_KEYS_ASKED = 100;

/** A send port with the `service` transport. It keeps order as a dialog does, and sends a window at a time. */
export class ServicePort extends SendPort {
  constructor(
    private readonly dialogs: Dialogs,
    settings: SendPortSettings,
    host: PortHost,
  ) {
    super(dialogs.broker, settings, host);
  }

  override get keepsOrder(): boolean {
    return true;
  }

  override get adapter(): { name: string; location: string } {
    return { name: this.settings.transport, location: this.settings.toService };
  }

  protected override get isReady(): boolean {
    return this.dialogs.isReady && super.isReady;
  }

  override get mostAtOnce(): number {
    const { batchSize, rate } = this.settings;
    return batchSize > 1 || rate ? batchSize : WINDOW_MESSAGES;
  }

  override get mostBytesAtOnce(): number {
    return this.settings.batchSize > 1 ? super.mostBytesAtOnce : WINDOW_BYTES;
  }

  protected override async work(job: Job): Promise<void> {
    const { wakes } = this.dialogs;
    await super.work(job);
    // What woke the port came too early for a retry that was not yet written.
    if (this.dialogs.wakes !== wakes) void this.retryIfBack();
  }

  /**
   * Makes the waiting retries due if the service takes an empty envelope. Links of other brokers come and go, and to
   * try a message for each of those would use up its attempts. Never rejects.
   */
  async retryIfBack(): Promise<void> {
    const { dialogs } = this;
    const service = this.settings.toService;
    const { store } = this.broker;
    const queue = this.queue?.id;
    if (queue === undefined) return;
    this.wake();
    // A retry may be on its way to the store.
    await store.commitWithRetry({ operations: [] });
    const query: Query = { queues: [queue], states: ["retrying"], oldestFirst: true, limit: MOST_KEYS_ASKED };
    const waiting = await store.read.list(query).catch(() => []);
    if (waiting.some(({ failure }) => failure?.reason === "no-route")) return this.retryNow();
    // Keys may be spread over several routes. One of them asks for each.
    const ids = waiting.map(({ lane }) => this.streamIdOf(queue, lane));
    const byRoute = new Map(ids.map((id) => [JSON.stringify(dialogs.choose("outgoing", { id, service })), id]));
    const asking = [...byRoute.values()].map(async (id) => {
      if ((await dialogs.dispatch({ id, service, parcels: [] })).is === "stored") this.retryNow();
    });
    await Promise.all(asking);
  }

  protected override async tryOnce(jobs: Jobs): Promise<AttemptResult | undefined> {
    const [head] = jobs;
    const batch = this.settings.batchSize > 1;
    if (!batch) jobs.length = windowLength(jobs);
    const outcome = await this.send(jobs, batch);
    if (head.ended) return undefined;
    if (outcome.is === "stored" && outcome.count > 0) {
      jobs.length = outcome.count;
      return {};
    }
    if (!batch) jobs.length = 1;
    if (outcome.is === "delayed") return void this.delay(head, outcome.why);
    if (outcome.is === "kept") return { fault: { reason: "transport", description: outcome.why } };
    const description = `Service "${this.settings.toService}" refused the message with error ${outcome.error?.code}.`;
    return { fault: { reason: "dialog-error", description, detail: outcome.error?.description, final: true } };
  }

  private streamIdOf(queue: number, lane = ""): string {
    return derivedId(this.dialogs.instanceId, queue, lane);
  }

  private async send(jobs: Jobs, batch: boolean): Promise<Outcome> {
    const { dialogs } = this;
    const [head] = jobs;
    const id = this.streamIdOf(head.queue, head.message.lane);
    const sending = dialogs.dispatch({ id, service: this.settings.toService, parcels: jobs.map(parcelOf), batch });
    const givingUp = new Promise<Outcome>((resolve) => {
      const giveUp = (): void => resolve(kept("The far broker did not answer within the port's timeout."));
      const cancelTimer = this.broker.clock.after(timeFor(this, head), giveUp);
      void sending.then(cancelTimer);
      head.work = {
        abandon() {
          cancelTimer();
          giveUp();
        },
      };
    });
    return Promise.race([sending, givingUp]);
  }

  /** Waiting for a route spends no attempt. */
  private delay(head: Job, description: string): void {
    const due = Math.min(this.broker.clock.now() + DELAY_MS, replyDeadlineOf(head.meta) ?? Infinity);
    postpone(this, head, { reason: "no-route", description }, due);
    if (this.dialogs.isReady) this.dialogs.tables.report("delayed", description, [head.id]);
  }
}
