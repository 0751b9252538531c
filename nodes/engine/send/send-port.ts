// A send port's queue. `take` puts a message into it. Once that is claimed, `work` sends it alone or hands it to `Batching`,
// and `Sender.attempt` calls `tryOnce`. The breaker opens when the destination seems to be down, and the port then
// sends only one message at a time, as a probe.
import { within } from "../../model/clock.js";
import { failureOf, FaultError, type Failure, type Fault } from "../../model/failure.js";
import type { PortKind } from "../../model/kinds.js";
import { MIB, type Msg } from "../../model/message.js";
import type { Transport } from "../../model/transport.js";
import { SettingError } from "../../settings/problems.js";
import { backupViolation, deliversOnWires, type SendPortSettings } from "../../settings/send-port.js";
import type { Demand } from "../../store/driver.js";
import type { Operation, State } from "../../store/operations.js";
import type { Queue } from "../broker/catalogue.js";
import type { Onsets } from "../broker/onsets.js";
import { fail } from "../failure/fail.js";
import { isRetryable, type Timing } from "../failure/next-step.js";
import type { Notices } from "../failure/notices.js";
import { awaitsReply } from "../message/caller.js";
import type { Lineage } from "../message/lineage.js";
import { insertOf, type NewMessage } from "../message/new-message.js";
import type { Job } from "../port/job.js";
import { LaneSorter } from "../port/lanes.js";
import type { Port, PortBroker, PortHost } from "../port/port.js";
import { changeLane, postpone } from "../port/requeue.js";
import { tellCaller } from "../receive/callers.js";
import { storeIncoming } from "../receive/intake.js";
import { admits } from "../run/routing.js";
import { problemOnWires } from "../run/run.js";
import { newMessageOf, onRouteOf, StagedMessage, type Origin } from "../run/staging.js";
import { Batching } from "./batching.js";
import { batchKeyOf, idOf, markBatch, outgoing, tryTransport, tryWire } from "./delivery.js";
import { Health } from "./health.js";
import { Limiter } from "./limiter.js";
import { replyToCaller } from "./reply.js";
import { resultsOf, type ResultQueues } from "./result.js";
import { Timekeeper } from "./schedule/timekeeper.js";
import { schedulingOf, Timetable, type Obstacle } from "./schedule/timetable.js";
import { Sender, type AttemptResult, type FailedAttempt, type Jobs } from "./sender.js";

/** What a send port needs of its broker, beyond what every port does. */
export interface SendBroker extends PortBroker, ResultQueues {
  readonly boundPorts: Port[];
  readonly notices: Notices;
  readonly onsets: Onsets;
  readonly followersInFlight: Set<string>;
  port(name: string, kinds: PortKind[]): Port | undefined;
  emit(event: "attempt", port: string, seconds: number): void;
}

/** How long a deploy waits for deliveries in flight, which would otherwise be sent again. */
const GRACE_MS = 2000;
const MAX_BATCH_BYTES = 32 * MIB;

/** A sender with one destination. It adds batches, replies and results, and holds back while the destination is failing. */
export class SendPort extends Sender<SendPortSettings> {
  declare readonly broker: SendBroker;
  readonly health: Health;
  readonly limiter: Limiter;
  readonly timetable: Timetable = new Timetable(this);
  /** The fingerprint of the decryption key that it holds. */
  keyId?: string;

  private transport?: Transport;
  private readonly batching: Batching;
  private readonly lanes = new LaneSorter(this, (job) => this.laneOfStored(job), this.timetable);
  private readonly timekeeper: Timekeeper = new Timekeeper(this, this.timetable);

  constructor(broker: SendBroker, settings: SendPortSettings, host: PortHost) {
    super(broker, "send", settings, host);
    this.health = new Health(this, settings.breaker);
    this.limiter = new Limiter(this);
    this.batching = new Batching(this, (jobs) => this.attempt(jobs));
    this.prepared = false;
  }

  /** Starts delivering through the transport. With no transport, each attempt is a run down the port's wires. */
  use(transport: Transport | undefined): void {
    this.transport = transport;
    this.prepared = true;
    this.wake();
  }

  override get adapter(): { name: string; location: string } {
    return { name: this.settings.transport, location: this.transport?.location ?? this.name };
  }

  /** Where it delivers to, once that is known. */
  get destination(): string | undefined {
    return this.prepared ? this.adapter.location : undefined;
  }

  override get givesReply(): boolean {
    return this.settings.reply;
  }

  override get backupQueue(): Queue | undefined {
    return this.backupPort?.queue;
  }

  private get backupPort(): Port | undefined {
    return this.broker.boundPorts.find(({ kind, name }) => kind === this.kind && name === this.settings.backup);
  }

  /** The backup times the message by its own settings, but does not send it once it would have expired here. */
  override handingToBackup(job: Job, copy: NewMessage): void {
    const { backupPort, timetable } = this;
    const expiresAt = timetable.expiresAt(job);
    copy.meta.wasScheduled = undefined;
    if (expiresAt < Infinity) copy.meta.expiresAt = expiresAt;
    if (backupPort instanceof SendPort) backupPort.timetable.place(copy, timetable.contentOf(job), awaitsReply(job));
  }

  /** Whether the destination always replies, so that a delivery with no reply means that the reply was lost. */
  get expectsReply(): boolean {
    return this.transport?.expectsReply === true;
  }

  get transportWarnings(): NonNullable<Transport["warnings"]> {
    return this.transport?.warnings ?? [];
  }

  override check(): Error | undefined {
    const unproven = problemOnWires(this);
    if (unproven !== undefined) return unproven;
    const { acknowledge, port } = this.output.downstream();
    if (deliversOnWires(this.settings) && !acknowledge && !port) {
      return new SettingError("transport", { key: "noAcknowledge" });
    }
    return super.check() ?? this.checkBackup();
  }

  /** What is wrong with the chain of backups that starts at this port. */
  private checkBackup(): SettingError | undefined {
    const violation = backupViolation(this.settings, (name) => {
      const port = this.broker.port(name, [this.kind]);
      return port instanceof SendPort ? port.settings.backup : undefined;
    });
    return violation ? new SettingError("backup", violation) : undefined;
  }

  /**
   * The node calls this for each input. It stages a message that is part of a run, or stores one that is not and
   * resolves once that is on disk.
   * @throws FaultError
   */
  take(msg: Msg, origin: Origin): Promise<unknown> | undefined {
    const { run } = origin;
    const refusal = run && this.prepared ? this.refusalOf(origin.lineage) : undefined;
    if (refusal) return void run?.noteRefusal(onRouteOf(origin, refusal));
    const message = newMessageOf(this, msg, origin);
    message.lane = this.laneOf(msg);
    this.timetable.place(message, msg, run !== undefined && awaitsReply(run.job));
    if (!run) return storeIncoming(this, () => [insertOf(this.queueId, message)]);
    const staged = new StagedMessage(this, message);
    staged.committed = this.countAccepted;
    return void run.stage(staged);
  }

  protected override hastenRetries(): void {
    this.limiter.reopen();
    super.hastenRetries();
  }

  override afterFailure(job: Job, failure: Failure): Operation[] {
    return resultsOf(this, job, { failure });
  }

  override queueTouched(): void {
    this.batching.queueTouched();
    this.timekeeper.queueChanged();
    // A new expiry applies to the backlog even while the port is paused, and so does not ask for its lanes.
    if (this.settings.expiry !== undefined && this.problem === undefined) this.lanes.areReady();
  }

  override counted(): void {
    this.timekeeper.counted();
  }

  protected override claimed(count: number): void {
    this.limiter.claimed(count);
    this.batching.claimed();
  }

  protected override allBegun(drained: boolean): void {
    this.batching.allBegun(drained);
  }

  protected override flushBatches(): void {
    this.batching.flushBatches();
  }

  override async stop(): Promise<void> {
    this.stopped = true;
    for (const part of [this.health, this.limiter, this.lanes, this.batching, this.timekeeper]) part.close();
    this.batching.requeue();
    if (this.transport) await within(this.broker.clock, GRACE_MS, this.dispatcher.whenIdle());
    await super.stop();
    await this.transport?.close();
  }

  protected override adjustDemand(demand: Demand): Demand {
    if (!this.lanes.areReady()) return { ...demand, limit: 0 };
    this.batching.adjustDemand(demand);
    this.limiter.limit(demand, this.dispatcher.size, this.dispatcher.size - this.batching.waiting);
    // A port that is testing its destination must try other messages than the urgent ones, which may be what is wrong.
    if (this.settings.priorityKey !== "") demand.urgentFirst = !this.health.breakerOpen && !demand.newestFirst;
    return demand;
  }

  protected override work(job: Job): Promise<void> | void {
    const refusal = this.refusalOf(job.meta);
    if (refusal) throw new FaultError(refusal);
    if (this.isInWrongLane(job)) return changeLane(this, job, this.laneOfStored(job));
    const obstacle = this.timetable.obstacleTo(job);
    if (obstacle) return this.holdBack(job, obstacle);
    if (this.mostAtOnce === 1 || job.isolated) return this.attempt([job]);
    // A batch that was being claimed when the breaker opened is put back, and not tried member by member.
    if (this.health.breakerOpen && (!this.batching.claimsMembers || this.dispatcher.size === 1))
      return this.attempt([job]);
    return this.batching.add(job);
  }

  /** Ends a job that may not be sent now, with no attempt spent. */
  private holdBack(job: Job, obstacle: Obstacle): void {
    if ("fault" in obstacle) return void fail(this, job, obstacle.fault, job.message.attempts);
    this.dispatcher.release(job, false);
    void this.broker.store.commitWithRetry({ operations: [schedulingOf(job, obstacle.hold)] });
  }

  /** Messages may share a batch only if this is the same for them. */
  batchKeyOf(job: Job): string {
    return batchKeyOf(this, this.transport, job);
  }

  private laneOfStored(job: Job): string | undefined {
    return this.laneOf(job.attachEsb(job.body(), this.name));
  }

  /** Whether no batch may go now, however full it is. */
  get holdsBatches(): boolean {
    return this.stopped || this.queue?.paused === true || this.health.breakerOpen || this.limiter.outsideWindow;
  }

  /** How many messages one attempt may take. */
  get mostAtOnce(): number {
    return this.settings.batchSize;
  }

  get mostBytesAtOnce(): number {
    return MAX_BATCH_BYTES;
  }

  protected tryOnce(jobs: Jobs): Promise<AttemptResult | undefined> {
    const msg = outgoing(this, jobs, this.transport);
    return this.transport
      ? tryTransport(this, this.transport, jobs, msg)
      : tryWire(this, jobs, msg, (late) => this.deliveredLate(jobs, late));
  }

  private readonly countAccepted = (): void => void this.totals.accepted++;

  /** Why the port may not take a message of this lineage. */
  refusalOf({ party, sealedFor }: Lineage): Fault | undefined {
    if (sealedFor !== undefined && sealedFor !== this.keyId) {
      const description = `${this.label} does not hold the decryption key, so it may not take a message that was never decrypted.`;
      return { reason: "unauthorized", description };
    }
    if (admits(this.settings.parties, party)) return undefined;
    return { reason: "unauthorized", description: `${this.label} does not take messages from this party.` };
  }

  protected override get isProbing(): boolean {
    return this.health.breakerOpen;
  }

  protected override attemptEnded(began: number): void {
    this.broker.emit("attempt", this.name, (this.broker.clock.now() - began) / 1000);
  }

  protected override addToDelivery(own: Operation[], jobs: Jobs, result: AttemptResult, began: number): void {
    const { reply } = result;
    const rejection = this.rejectionIn(result);
    for (const job of jobs) {
      const { caller } = job.meta;
      const failure = rejection && failureOf(rejection, this.name, job.attempt);
      if (caller) own.push(...(failure ? tellCaller(caller, { failure }) : replyToCaller(this, job, caller, reply)));
      own.push(...resultsOf(this, job, failure ? { failure } : { reply }));
    }
    this.limiter.succeeded();
    const since = this.health.succeeded(began);
    // The delivery has ended an outage, so the retries that were waiting for that are due.
    if (since !== undefined) own.push({ op: "hasten", queue: jobs[0].queue, since });
  }

  /** Why a dead-letter node has rejected the attempt, if nothing else stands for a delivery. */
  private rejectionIn({ reply, staged }: AttemptResult): Fault | undefined {
    const rejection = reply ? undefined : staged?.find(({ rejects }) => rejects)?.rejects;
    if (!rejection) return undefined;
    // Where the wires lead to no acknowledge node, to reach another port is a delivery.
    return this.output.downstream().acknowledge || staged?.every(({ rejects }) => rejects) ? rejection : undefined;
  }

  /** The answer came after the timeout. It finishes its own messages if those are still unfinished, and nothing else. */
  private deliveredLate(jobs: Jobs, result: AttemptResult): void {
    const { ordered, batchSize } = this.settings;
    // On an ordered port, the next message must not start while a repeat of this one is in flight. And the repeat of a
    // probe may be in a batch with others, which could then not be finished as a whole.
    const mayEndRepeat = !ordered && (batchSize === 1 || jobs[0].meta.batch?.id === idOf(jobs));
    const states: State[] = mayEndRepeat ? ["queued", "retrying", "active"] : ["queued", "retrying"];
    const own = jobs.map((job) => ({ ...job.done(), claim: undefined, attempts: undefined, states }));
    this.delivered(jobs, result, this.broker.clock.now(), own);
  }

  protected override timingFor(first: Job, began: number): Timing {
    const timing = super.timingFor(first, began);
    timing.heldFor = this.limiter.backoff.heldFor(timing.retryAt ?? first.message.changedAt, began);
    return timing;
  }

  protected override failed(jobs: Jobs, result: FailedAttempt, began: number, isProbe: boolean): void {
    const { fault } = result;
    if (!isRetryable(fault)) return void this.undelivered(jobs, result, began);
    this.health.failed(jobs[0], fault);
    if (this.health.breakerOpen) this.batching.requeue();
    const nextProbe = this.limiter.failed(fault);
    // A probe spends no attempt. Its message goes to the back of the queue, so that another is the next probe.
    if (isProbe) return jobs.forEach((job) => postpone(this, job, fault, nextProbe));
    const retries = this.undelivered(jobs, result, began);
    this.limiter.backoff.failed(jobs.length, !retries, began, this.broker.clock.now());
  }

  protected override undelivered(jobs: Jobs, result: FailedAttempt, began: number): boolean {
    if (this.settings.batchSize > 1) markBatch(jobs);
    return super.undelivered(jobs, result, began);
  }
}
