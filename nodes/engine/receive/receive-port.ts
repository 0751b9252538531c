import { within } from "../../model/clock.js";
import { setReadPayload } from "../../model/content-type.js";
import { FaultError, type Failure, type Fault } from "../../model/failure.js";
import type { PortKind } from "../../model/kinds.js";
import type { Msg } from "../../model/message.js";
import { envelopeProperties, type Document, type Pipeline, type Scanned } from "../../model/pipeline.js";
import { formatOf, splits } from "../../settings/pipeline.js";
import type { ReceivePortSettings } from "../../settings/receive-port.js";
import { portPropertiesOf, SUBSCRIPTION } from "../../settings/subscription.js";
import type { Demand } from "../../store/driver.js";
import type { Operation } from "../../store/operations.js";
import { withParty, type Meta } from "../message/meta.js";
import type { Job } from "../port/job.js";
import { LaneSorter } from "../port/lanes.js";
import type { PortBroker, PortHost } from "../port/port.js";
import { changeLane, requeue } from "../port/requeue.js";
import { Sequencer } from "../port/sequencer.js";
import { FlowPort } from "../run/flow-port.js";
import { copiesOf, onlyToSubscribers } from "../subscriptions/publication.js";
import { BacklogIndex } from "./backlog-index.js";
import { isDuplicate } from "./duplicate-check.js";
import { freeKeyOf, keyedElsewhere } from "./duplicates.js";
import type { PartyKeys } from "./party.js";
import { Reception } from "./reception.js";
import { SignatureCheck } from "./signatures.js";
import { findingsOf, split } from "./split.js";
import { isAboutContent, keepNumbers, keepReadableValues, storedValuesOf } from "./unread.js";

/** Gives the message and its job what the pipeline has made of it. */
function adopt(job: Job, msg: Msg, document: Document): void {
  if (document.payload !== undefined) setReadPayload(msg, document.payload);
  if (document.type !== undefined || Object.keys(document.properties).length > 0) job.change(findingsOf(document));
}

/** Node-RED gives a node 15 seconds to close, and the store has yet to be closed after this. */
const SOURCE_STOPPING_MS = 8000;

interface ReceivePortOptions {
  kind?: PortKind;
  /** For a port whose `partySource` is the key of an HTTP request. */
  partyKeys?: PartyKeys;
  /** Whatever writes to its queue chooses each message's lane, so the port's own settings never do. */
  arrivesInLanes?: boolean;
}

/** Stores what arrives, then puts each message through the pipeline and runs it. */
export class ReceivePort extends FlowPort<ReceivePortSettings> {
  readonly reception: Reception = new Reception(this);
  readonly partyKeys?: PartyKeys;
  readonly signatures?: SignatureCheck;
  /** A message's lane is known only once the pipeline has run. */
  readonly assignsLanesLate: boolean;
  /** Its source is stopping, and may still have to write, so the broker must keep the store open for that. */
  sourceStopping?: Promise<void>;

  /** It has one once it has its pipeline. */
  backlogIndex?: BacklogIndex;

  private pipeline?: Pipeline;
  /** Messages that are to be split or put into a lane keep their order among themselves, and wait for no run. */
  private readonly sorting = new Sequencer();
  private readonly lanes?: LaneSorter;

  private readonly splits: boolean;

  constructor(
    broker: PortBroker,
    settings: ReceivePortSettings,
    host: PortHost,
    { kind = "receive", partyKeys, arrivesInLanes }: ReceivePortOptions = {},
  ) {
    super(broker, kind, settings, host);
    this.partyKeys = partyKeys;
    if (settings.partySource === "signature") this.signatures = new SignatureCheck(settings.unauthenticated);
    if (!arrivesInLanes) this.lanes = new LaneSorter(this, (job) => this.laneOfStored(job));
    const { ordered, orderKey } = settings;
    this.splits = splits(settings);
    this.assignsLanesLate = ordered && orderKey !== "" && (this.splits || this.isMadeByPipeline(orderKey));
    this.prepared = false;
  }

  usePipeline(pipeline: Pipeline): void {
    this.pipeline = pipeline;
    this.backlogIndex = new BacklogIndex(this);
    this.prepared = true;
    this.wake();
  }

  /** The code page that its flat-file schemas name, once they are loaded. */
  get codePage(): string | undefined {
    return this.pipeline?.codePage;
  }

  /** What can be promoted from each document of a message in its queue, without running it. */
  async *scanStored(meta: Meta, body: Uint8Array): AsyncGenerator<Scanned[]> {
    if (this.pipeline) yield* storedValuesOf(this.pipeline, meta, body, this.parsedGrowth);
  }

  /** Whether the value at a `msg` path is one that the pipeline makes. */
  isMadeByPipeline(path: string): boolean {
    const replacesPayload = formatOf(this.settings).parses || this.signatures !== undefined;
    return /^esb\b/.test(path) || (/^payload\b/.test(path) && replacesPayload);
  }

  isFromDocument(property: string, msg: Msg): boolean {
    return (this.pipeline as Pipeline).isFromDocument(property, msg);
  }

  override get finishesUnrouted(): boolean {
    return this.settings.unrouted === "finish";
  }

  override get adapter(): { name: string } {
    return { name: this.settings.source };
  }

  protected override get parsedGrowth(): number {
    return formatOf(this.settings).parsedGrowth;
  }

  override keyNeededAfter({ reason }: Fault): string | undefined {
    return reason === "decrypt" || reason === "unauthorized" ? this.pipeline?.keyId : undefined;
  }

  override afterFailure(job: Job, { reason }: Failure): Operation[] {
    // The sender may send a corrected message under the same key.
    const operations = freeKeyOf(job, job.meta);
    const { dedupeKey, unauthenticated, arrivalFault } = job.meta;
    if (dedupeKey) job.change({ keyedAt: keyedElsewhere(this.host.nodeId, job.meta) });
    if (this.isInterchange(job)) operations.push({ op: "discard", queue: job.queue, parent: job.id });
    // An operator who resumes a message from an unknown party lets it in, so it must not fail for that again.
    if (dedupeKey || unauthenticated) job.change({ dedupeKey: undefined, unauthenticated: undefined });
    if (arrivalFault?.reason === reason) job.change({ arrivalFault: undefined });
    if (reason === "unauthorized" && this.awaitsVerdict(job)) job.change({ signature: "waived" });
    return operations;
  }

  protected override adjustDemand(demand: Demand): Demand {
    if (this.lanes?.areReady() === false) return { ...demand, limit: 0 };
    const { subscriptions } = this.broker;
    if (this.publishes && !subscriptions.areKnown) return { ...demand, limit: 0 };
    const feedsOrder = this.publishes && !this.settings.ordered && subscriptions.keepOrderOf(this.settings);
    super.adjustDemand(demand).exclusive ||= this.assignsLanesLate || feedsOrder;
    return demand;
  }

  /** Whether subscribers get copies of its documents. */
  get publishes(): boolean {
    return this.settings.publish;
  }

  protected override run(job: Job, msg: Msg, output = this.output): void {
    // What is `past` the pipeline is a dialog's system message, or was rejected in a run that has published its document.
    if (!this.publishes || job.meta.stage === "past") return super.run(job, msg, output);
    const { subscriptions } = this.broker;
    if (!subscriptions.areKnown) return requeue(this, job);
    if (subscriptions.isEmpty) return super.run(job, msg, output);
    const { bare = false } = output.downstream();
    const copies = copiesOf(this, job, msg, bare);
    if (bare) super.run(job, msg, onlyToSubscribers(this, output, copies));
    else super.run(job, msg, output, copies);
  }

  protected override sequencerFor(job: Job): Sequencer {
    return this.isInterchange(job) || this.isInWrongLane(job) ? this.sorting : super.sequencerFor(job);
  }

  /** Splits an interchange. Any other message passes the pipeline, is put in its lane, is checked for a duplicate, and runs. */
  protected override work(job: Job): Promise<void> | void {
    const pipeline = this.pipeline as Pipeline;
    // A message that was edited or moved here loses its former party first, so that no error message inherits that.
    if (this.awaitsVerdict(job)) job.change(withParty(job.meta, undefined));
    this.followOwnRename(job);
    // An operator's move gives a message the name of its new queue.
    if (this.settings.publishAs && job.meta.properties.ReceivePortName === this.name)
      job.change({ properties: { ...job.meta.properties, ...portPropertiesOf(this.settings) } });
    const { meta } = job;
    if (meta.unauthenticated) {
      throw new FaultError({
        reason: "unauthorized",
        description: `${this.label} could not tell which party sent it.`,
      });
    }
    if (meta.arrivalFault) throw new FaultError(meta.arrivalFault);
    if (this.signatures && this.awaitsVerdict(job)) return this.judgeAndWork(job, this.signatures);
    const msg = job.body();
    // By its type the pipeline knows a document that has been read before, and is no longer the body of `msg.req`.
    if (meta.type !== undefined) msg.esb = { type: meta.type };
    if (this.isInterchange(job))
      return this.splitUnlessDuplicate(job, msg, pipeline).catch((error) => this.failInPipeline(job, error));
    if (meta.stage !== undefined && meta.stage !== "part") return this.sortAndRun(job, msg);

    if (meta.promoted) job.change({ promoted: meta.envelope && envelopeProperties(meta.envelope) });
    let reading: Document | Promise<Document>;
    try {
      reading = this.read(job, msg);
    } catch (error) {
      return this.failInPipeline(job, error);
    }
    if (!(reading instanceof Promise)) return this.takeDocument(job, msg, reading);
    return reading.then(
      (document) => this.takeDocument(job, msg, document),
      (error) => this.failInPipeline(job, error),
    );
  }

  /** Throws the error again, once the message has the values by which an operator will look for it. */
  private async failInPipeline(job: Job, error: unknown): Promise<never> {
    const reason = error instanceof FaultError ? error.fault.reason : undefined;
    if (!isAboutContent(reason)) throw error;
    const pipeline = this.pipeline as Pipeline;
    const isInterchange = this.isInterchange(job);
    // One malformed document makes its whole interchange so, of which the others can still be read.
    if (reason === "malformed" ? isInterchange : this.settings.promote.length > 0) {
      // The store reports its own failure, which must not stand in for the message's.
      await keepReadableValues(this.broker.store, pipeline, job, isInterchange).catch(() => {});
    }
    keepNumbers(pipeline, job);
    throw error;
  }

  /** Conditions name the port as it is called now, whenever a message arrived. A subscriber's have their publisher's name. */
  private followOwnRename(job: Job): void {
    const { properties, stage } = job.meta;
    if (properties.ReceivePortName === this.name || stage === "past" || this.settings.source === SUBSCRIPTION) return;
    job.change({ properties: { ...properties, ReceivePortName: this.name } });
  }

  /** The documents of an interchange have the party of the whole. */
  private awaitsVerdict({ meta }: Job): boolean {
    return this.signatures !== undefined && meta.stage === undefined && meta.signature !== "judged";
  }

  private async judgeAndWork(job: Job, signatures: SignatureCheck): Promise<void> {
    const { meta, message } = job;
    const date = this.broker.store.clock.dateOf(meta.receivedAt ?? message.createdAt);
    const changes = await signatures.judgeStored(meta, job.body(), date);
    if (job.ended) return;
    job.change(changes);
    await this.work(job);
  }

  /** The lane of a message in the backlog, after the port's order has changed. */
  private async laneOfStored(job: Job): Promise<string | undefined> {
    const { stage, type } = job.meta;
    const msg = job.body();
    if (this.assignsLanesLate && (stage === undefined || stage === "part")) {
      // A message that has yet to pass the pipeline is given its lane then, in its order.
      if (this.isInterchange(job) || (job.message.lane === undefined && job.message.attempts === 0)) return undefined;
      if (type !== undefined) msg.esb = { type };
      adopt(job, msg, await this.read(job, msg));
    }
    return this.laneOf(job.attachEsb(msg, this.name));
  }

  private read({ meta }: Job, msg: Msg): Document | Promise<Document> {
    const pipeline = this.pipeline as Pipeline;
    return meta.stage === "part" ? pipeline.readPart(msg, meta) : pipeline.read(msg);
  }

  private async splitUnlessDuplicate(job: Job, msg: Msg, pipeline: Pipeline): Promise<void> {
    const checksWhole = this.checksDuplicates(job) && !this.isMadeByPipeline(this.settings.dedupeKey);
    if (!checksWhole || !(await isDuplicate(this, job, msg))) await split(this, pipeline, job, msg);
  }

  private takeDocument(job: Job, msg: Msg, document: Document): Promise<void> | void {
    if (job.ended) return;
    adopt(job, msg, document);
    return this.sortAndRun(job, msg);
  }

  private sortAndRun(job: Job, msg: Msg): Promise<void> | void {
    job.attachEsb(msg, this.name);
    if (this.isInWrongLane(job)) return changeLane(this, job, this.laneOf(msg));
    if (!this.checksDuplicates(job)) return this.run(job, msg);
    return isDuplicate(this, job, msg).then((duplicate) => (duplicate ? undefined : this.run(job, msg)));
  }

  /** Whether the message has yet to be split into its documents. */
  isInterchange({ meta }: { meta: Meta }): boolean {
    return this.splits && meta.stage === undefined;
  }

  private checksDuplicates({ meta }: Job): boolean {
    return this.settings.dedupeKey !== "" && meta.dedupeKey === undefined && meta.stage !== "past";
  }

  override async stop(): Promise<void> {
    this.lanes?.close();
    const stopping = super.stop();
    this.signatures?.close();
    await stopping;
    await this.pipeline?.close();
    await within(this.broker.clock, SOURCE_STOPPING_MS, this.sourceStopping);
  }
}
