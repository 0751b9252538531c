import { faultOf, type Failure, type Fault } from "../../model/failure.js";
import { MOST_HEAP_FOR_ONE, needsTooMuchMemory } from "../../model/heap.js";
import { QUEUE_KINDS, type PortKind } from "../../model/kinds.js";
import { LinkedList } from "../../model/linked-list.js";
import type { Msg } from "../../model/message.js";
import { PacedQueue } from "../../model/paced-queue.js";
import type { PortSettings } from "../../settings/port.js";
import { decodedSize } from "../../store/decoded-size.js";
import type { Claimed, Demand, Supply } from "../../store/driver.js";
import type { Operation, State } from "../../store/operations.js";
import type { Broker } from "../broker/broker.js";
import type { Queue } from "../broker/catalogue.js";
import { fail } from "../failure/fail.js";
import { faultBeforeRunning } from "../failure/precheck.js";
import { Admission, MOST_HEAP_FOR_PORT } from "../memory/admission.js";
import { Account, MOST_FOR_PORT } from "../memory/budget.js";
import { keyOf } from "../message/ids.js";
import type { Output } from "../run/run.js";
import { Job } from "./job.js";
import { OverdueRuns } from "./overdue.js";
import { POISON_AFTER, quarantine, SUSPECT_AFTER } from "./quarantine.js";
import { requeue } from "./requeue.js";
import { newLine, Ticket, type Line } from "./sequencer.js";

/** What a port needs from the node that stands for it. */
export interface PortHost {
  nodeId: string;
  output: Output;
  /** The value at a `msg` path, or undefined. */
  property(msg: Msg, path: string): unknown;
  warn(text: string): void;
  /** Its counts or its condition may have changed. */
  changed(): void;
}

const BEGUN_AT_ONCE = 8;
/** A smaller body takes too little as objects to be worth measuring. */
const SMALL_BODY = 8 * 1024;

const memoryFor = ({ body }: Claimed): number =>
  body.length < SMALL_BODY ? body.length : Math.max(body.length, decodedSize(body));

/** A durable queue and its dispatcher: it claims messages as it has room, and hands each to `work`. */
export abstract class Port<S extends PortSettings = PortSettings> {
  /** Set once the broker has found or made it in the store. */
  queue?: Queue;
  /** A wrong setting, found when the node was made. The port holds its messages until it is put right. */
  settingProblem?: string;
  /** The same, for what depends on other nodes and is checked after each deploy. */
  flowProblem?: string;
  counts: Partial<Record<State, number>> = {};
  /** Since the port was deployed. */
  readonly totals = { accepted: 0, delivered: 0, failed: 0, unrouted: 0, discarded: 0 };
  readonly account = new Account({
    wake: () => this.wake(),
    hurry: () => {
      if (this.isShortOfMemory) this.hurry();
    },
  });
  readonly overdue = new OverdueRuns(this.account);

  protected readonly jobs = new LinkedList<Job>();
  /** Whether what `work` needs has been loaded. */
  protected prepared = true;
  protected stopped = false;
  /** How many jobs have been claimed and not yet handed to `work`. */
  protected unbegun = 0;

  private readonly runs = newLine();
  private readonly toBegin = new PacedQueue<Job>(
    BEGUN_AT_ONCE,
    (job) => this.admit(job),
    () => this.allBegun(this.drained),
  );
  private readonly admission = new Admission(this.account, {
    begin: (job) => {
      this.unbegun--;
      this.begin(job);
    },
    caughtUp: () => this.toBegin.start(),
  });
  private drained = false;
  /** New messages and due retries take turns at being claimed first, so that neither can starve the other. */
  private freshFirst = false;
  private holds = 0;
  /** The next message is a suspect, and has to wait for this one. */
  private behindSuspect?: Job;
  private onLeave: (() => void)[] = [];
  private onQueue?: () => void;

  constructor(
    readonly broker: Broker,
    readonly kind: PortKind,
    readonly settings: S,
    readonly host: PortHost,
  ) {}

  get name(): string {
    return this.settings.name;
  }

  get label(): string {
    return `${QUEUE_KINDS[this.kind].title} "${this.name}"`;
  }

  get output(): Output {
    return this.host.output;
  }

  get queueId(): number {
    if (!this.queue) throw new Error(`${this.label} has no queue yet`);
    return this.queue.id;
  }

  get problem(): string | undefined {
    return this.settingProblem ?? this.flowProblem;
  }

  /** Whether its messages wait in lanes. */
  get keepsOrder(): boolean {
    return this.settings.ordered;
  }

  /** Whether a run that reaches no end is finished instead of failed. */
  get finishesUnrouted(): boolean {
    return false;
  }

  /** The source or transport, and where it is, for error messages. */
  get adapter(): { name: string; location?: string } {
    return { name: this.kind };
  }

  /** The port that takes over when the retries are spent. */
  get backupName(): string | undefined {
    return undefined;
  }

  /** It waits for memory, or holds memory that another port waits for. */
  get isShortOfMemory(): boolean {
    return this.account.isWaiting || this.account.keepsOthersWaiting || this.admission.isShort;
  }

  /** It has become short of memory, so messages that it is only gathering should go now. */
  protected hurry(): void {}

  /** How many times its size a body may take once `work` has parsed its payload. */
  protected get parsedGrowth(): number {
    return 0;
  }

  /** Ends with `succeed`, `fail` or `requeue`, or throws, which fails the job. */
  protected abstract work(job: Job): Promise<void> | void;

  /** What else to write when a message fails for good at this port. */
  afterFailure(_job: Job, _failure: Failure): Operation[] {
    return [];
  }

  /** The fingerprint of the key that a body needs which failed for this reason, before it was decrypted. */
  sealOn(_fault: Fault): string | undefined {
    return undefined;
  }

  /** What is wrong with the port among the flow's other nodes. */
  check(): string | undefined {
    const { retryRule } = this.settings;
    return this.broker.retryRule(retryRule) ? undefined : `retryRule: the broker has no rule named "${retryRule}"`;
  }

  laneOf(msg: Msg): string | undefined {
    const { orderKey } = this.settings;
    return this.keepsOrder ? keyOf(orderKey === "" ? undefined : this.host.property(msg, orderKey)) : undefined;
  }

  /** It was stored before the port's `ordered` changed, before its key was known, or at another port. */
  protected isInWrongLane({ message }: Job): boolean {
    return this.keepsOrder !== (message.lane !== undefined);
  }

  wake(): void {
    if (!this.queue) return;
    if (!this.stopped) this.account.open();
    this.onQueue?.();
    this.onQueue = undefined;
    this.broker.store.wake(this.queue.id);
  }

  /** Calls `action` once, when the port has been given its queue. */
  whenBound(action: () => void): void {
    this.onQueue = action;
  }

  /** Claims nothing while its queue is rearranged, as by putting a message back. Gives what ends that, to call once. */
  holdClaims(): () => void {
    this.holds++;
    return () => {
      if (--this.holds === 0) this.wake();
    };
  }

  /** The destination is known to be back, so the retries that are waiting need not. */
  readonly retryNow = (): void => this.hastenRetries();

  protected hastenRetries(): void {
    if (this.queue) void this.broker.store.commit({ operations: [{ op: "hasten", queue: this.queue.id, since: 0 }] });
  }

  /** What it could take now, memory allowing. */
  demand(): Demand | undefined {
    const held = this.stopped || !this.prepared || this.problem !== undefined || this.queue?.paused;
    const waits = this.holds > 0 || quarantine.pausesAll || this.behindSuspect?.ended === false;
    if (held || waits || this.account.isWaiting) return undefined;
    const limit = this.settings.concurrency - this.jobs.size;
    const demand = this.adjustDemand({
      queue: this.queueId,
      limit,
      bytes: MOST_FOR_PORT,
      freshFirst: this.freshFirst,
    });
    return demand.limit > 0 ? demand : undefined;
  }

  /** The demand for the store, with memory set aside until `supply` or `cancelClaim`. */
  beginClaim(): Demand | undefined {
    const demand = this.demand();
    if (demand) demand.room = this.account.beginClaim();
    else if (!this.account.isWaiting) this.cancelClaim();
    return demand;
  }

  cancelClaim(): void {
    this.account.endClaim();
  }

  /** Has `read` fetch the messages behind a lane's head, and gives as many as there is memory for. */
  async readFollowers(read: (room: number) => Promise<Claimed[]>): Promise<Claimed[]> {
    const room = this.account.beginRead(Math.max(1, this.jobs.size));
    const found = await read(room).finally(() => this.account.endRead(room));
    let bytes = 0;
    const beyond = found.findIndex((message) => (bytes += memoryFor(message)) > room);
    return beyond < 0 ? found : found.slice(0, beyond);
  }

  /** Counts the messages that go out with a lane's head, until the head leaves. */
  carry(head: Job, followers: Job[]): void {
    const bytes = followers.reduce((sum, { message }) => sum + memoryFor(message), 0);
    if (bytes > 0 && !head.ended) this.admission.charge(head, bytes);
  }

  /** Lets a kind of port have its say on how much to claim. */
  protected adjustDemand(demand: Demand): Demand {
    return demand;
  }

  protected lineFor(_job: Job): Line {
    return this.runs;
  }

  supply({ queue, messages, drained, nextSize }: Supply): void {
    if (messages.length > 0) this.freshFirst = !this.freshFirst && messages.some(({ claim }) => claim > 1);
    let refusing = this.stopped || !this.broker.running;
    const jobs = messages.map((message) => this.enter(new Job(queue, message)));
    for (const job of jobs) {
      const { crashes } = job.message;
      if (refusing) requeue(this, job);
      else if (crashes < SUSPECT_AFTER || crashes >= POISON_AFTER) {
        this.unbegun++;
        this.toBegin.add(job);
      } else {
        refusing = true;
        this.behindSuspect = quarantine.suspect;
        if (this.behindSuspect) requeue(this, job);
        else void this.beginAlone(job);
      }
    }
    this.drained = drained;
    this.account.endClaim(this.stopped ? 0 : nextSize);
    this.toBegin.start();
  }

  /** All that was claimed has been handed to `work`. `drained`: the queue had no more. */
  protected allBegun(_drained: boolean): void {}

  /** Frees the job's slot. Called once its outcome is on its way to the store. */
  leave(job: Job, requeued: boolean): void {
    const { place, ticket } = job;
    job.end();
    if (!place) return;
    this.jobs.remove(place);
    this.admission.release(job);
    this.account.release(job.message.body.length);
    ticket?.leave(requeued);
    if (quarantine.suspect === job) quarantine.release();
    if (this.onLeave.length > 0) for (const notify of this.onLeave.splice(0)) notify();
  }

  /** Resolves when the port has no job but `except`. */
  async whenAlone(except?: Job): Promise<void> {
    while (this.jobs.all().some((job) => job !== except))
      await new Promise<void>((resolve) => this.onLeave.push(resolve));
  }

  /** Puts all unfinished work back, with no attempt spent. */
  abandonAll(): void {
    for (const run of this.overdue) run.abandon();
    for (const job of this.jobs.all().toReversed()) {
      job.work?.abandon();
      requeue(this, job);
    }
  }

  async stop(): Promise<void> {
    this.stopped = true;
    this.abandonAll();
    this.account.close();
  }

  private enter(job: Job): Job {
    job.place = this.jobs.add(job);
    this.account.hold(job.message.body.length);
    job.ticket = new Ticket(this.lineFor(job), this.holds > 0);
    return job;
  }

  private admit(job: Job): void {
    const { body } = job.message;
    if (body.length < SMALL_BODY) return this.admission.admit(job, 0);
    const decoded = decodedSize(body);
    const parsed = Math.min(body.length * this.parsedGrowth, MOST_HEAP_FOR_PORT);
    if (decoded <= MOST_HEAP_FOR_ONE) return this.admission.admit(job, Math.max(decoded - body.length, parsed));
    // Decoding it will fail, which on a send port must not take the rest of a batch with it.
    if (this.kind === "send") fail(this, job, needsTooMuchMemory("flow-error", "The message").fault);
    this.admission.admit(job, 0);
  }

  private async beginAlone(job: Job): Promise<void> {
    job.isolated = true;
    await quarantine.isolate(job, this.broker);
    this.begin(job);
  }

  private begin(job: Job): void {
    if (job.ended || this.stopped || !this.broker.running) return requeue(this, job);
    const fault = faultBeforeRunning(job, this.broker.clock);
    if (fault) return fail(this, job, fault, job.message.attempts);
    try {
      this.work(job)?.catch((error: unknown) => this.failUnexpectedly(job, error));
    } catch (error) {
      this.failUnexpectedly(job, error);
    }
  }

  protected failUnexpectedly(job: Job, error: unknown): void {
    fail(this, job, faultOf(error, { reason: "flow-error", description: `${this.label} could not run the message.` }));
  }
}
