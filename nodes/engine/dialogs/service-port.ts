import type { SendPortSettings } from "../../settings/send-port.js";
import type { Query } from "../../store/driver.js";
import { replyDeadlineOf, timeFor } from "../message/caller.js";
import { derivedId } from "../message/ids.js";
import type { Job } from "../port/job.js";
import type { PortHost } from "../port/port.js";
import { postpone } from "../port/requeue.js";
import { SendPort, type SendBroker } from "../send/send-port.js";
import type { AttemptResult, Jobs } from "../send/sender.js";
import { kept } from "./network/protocol.js";
import type { Router, SendResult } from "./routing/router.js";
import { parcelOf, WINDOW_BYTES, WINDOW_MESSAGES, windowLength } from "./send/window.js";

type OutgoingRouter = Pick<
  Router,
  "isReady" | "generation" | "instanceId" | "choose" | "routeOutgoing" | "reportDelayed"
>;

/** A delayed message goes as soon as this instance has a route. It also looks this often, in case another instance has one. */
const DELAY_MS = 60_000;
const MOST_KEYS_ASKED = 100;

/** A send port with the `service` transport. It keeps order as a dialog does, and sends a window at a time. */
export class ServicePort extends SendPort {
  private readonly router: OutgoingRouter;

  constructor(
    { broker, router }: { broker: SendBroker; router: OutgoingRouter },
    settings: SendPortSettings,
    host: PortHost,
  ) {
    super(broker, settings, host);
    this.router = router;
  }

  override get keepsOrder(): boolean {
    return true;
  }

  override get adapter(): { name: string; location: string } {
    return { name: this.settings.transport, location: this.settings.toService };
  }

  protected override get isReady(): boolean {
    return this.router.isReady && super.isReady;
  }

  override get mostAtOnce(): number {
    const { batchSize, rate } = this.settings;
    return batchSize > 1 || rate ? batchSize : WINDOW_MESSAGES;
  }

  override get mostBytesAtOnce(): number {
    return this.settings.batchSize > 1 ? super.mostBytesAtOnce : WINDOW_BYTES;
  }

  protected override async work(job: Job): Promise<void> {
    const { generation } = this.router;
    await super.work(job);
    // A route or link that appeared during the attempt came too early to bring the attempt's own retry forward.
    if (this.router.generation !== generation) void this.retryIfBack();
  }

  /**
   * Makes the waiting retries due if the service takes an empty envelope. Links of other brokers come and go, and to
   * try a message for each of those would use up its attempts. Never rejects.
   */
  async retryIfBack(): Promise<void> {
    const { router } = this;
    const service = this.settings.toService;
    const { store } = this.broker;
    const queue = this.queue?.id;
    if (queue === undefined) return;
    this.wake();
    // This empty write waits for any retry that is on its way to the store.
    await store.commitWithRetry({ operations: [] });
    const query: Query = { queues: [queue], states: ["retrying"], oldestFirst: true, limit: MOST_KEYS_ASKED };
    // The store reports a read that fails, and the retries then wait until they are due.
    const waiting = await store.read.list(query).catch(() => []);
    if (waiting.some(({ failure }) => failure?.reason === "no-route")) return this.retryNow();
    // The order keys may be spread over several routes, so the service is asked once on each route.
    const ids = waiting.map(({ lane }) => this.streamIdOf(queue, lane));
    const byRoute = new Map(ids.map((id) => [JSON.stringify(router.choose("outgoing", { id, service })), id]));
    const asking = [...byRoute.values()].map(async (id) => {
      if ((await router.routeOutgoing({ id, service, parcels: [] })).is === "stored") this.retryNow();
    });
    await Promise.all(asking);
  }

  protected override async tryOnce(jobs: Jobs): Promise<AttemptResult | undefined> {
    const [head] = jobs;
    const batch = this.settings.batchSize > 1;
    if (!batch) jobs.length = windowLength(jobs);
    const result = await this.send(jobs, batch);
    if (head.ended) return undefined;
    if (result.is === "stored" && result.count > 0) {
      jobs.length = result.count;
      return {};
    }
    if (!batch) jobs.length = 1;
    if (result.is === "delayed") return void this.delay(head, result.why);
    if (result.is === "kept") return { fault: { reason: "transport", description: result.why } };
    const description = `Service "${this.settings.toService}" refused the message with error ${result.error?.code}.`;
    return { fault: { reason: "dialog-error", description, detail: result.error?.description, final: true } };
  }

  /** The id by which the far broker knows one lane of this port. */
  private streamIdOf(queue: number, lane = ""): string {
    return derivedId(this.router.instanceId, queue, lane);
  }

  private async send(jobs: Jobs, batch: boolean): Promise<SendResult> {
    const [head] = jobs;
    const id = this.streamIdOf(head.queue, head.message.lane);
    const sending = this.router.routeOutgoing({
      id,
      service: this.settings.toService,
      parcels: jobs.map(parcelOf),
      batch,
    });
    const givingUp = new Promise<SendResult>((resolve) => {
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
    this.router.reportDelayed(head.id, description);
  }
}
