import { messageOf, type Failure, type Fault } from "../../model/failure.js";
import type { Msg } from "../../model/message.js";
import type { Trouble } from "../../model/trouble.js";
import type { ReceivePortSettings } from "../../settings/receive-port.js";
import type { Operation } from "../../store/operations.js";
import { fail } from "../failure/fail.js";
import { addressKeyOf } from "../message/address.js";
import { keyOf, newId } from "../message/ids.js";
import type { Meta } from "../message/meta.js";
import { insertOf, type NewMessage } from "../message/new-message.js";
import type { Job } from "../port/job.js";
import type { PortBroker, PortHost } from "../port/port.js";
import { postpone } from "../port/requeue.js";
import { namedPartyOf } from "../receive/party.js";
import { ReceivePort } from "../receive/receive-port.js";
import type { Output } from "../run/run.js";
import { succeed } from "../run/succeed.js";
import type { ActionWriter } from "./actions/action-writer.js";
import type { EndpointStore } from "./endpoints/endpoint-store.js";
import type { Endpoint } from "./endpoints/endpoint.js";
import { terminate, unreadFault } from "./endpoints/undeliverable.js";
import type { DialogMeta } from "./fields.js";

export interface ServiceContext {
  broker: PortBroker;
  endpoints: Pick<EndpointStore, "read">;
  actions: Pick<ActionWriter, "write">;
  readonly listenTrouble?: Trouble;
}

/** Keeps a store that can be written but not read from being asked without a pause. */
const PAUSE_MS = 250;

/** A receive port that dialogs and service ports send to. In its queue, a dialog is a lane and a group is a lock. */
export class Service extends ReceivePort {
  constructor(
    private readonly context: ServiceContext,
    settings: ReceivePortSettings,
    host: PortHost,
    private readonly systemOutput: Output,
  ) {
    super(context.broker, { ...settings, orderKey: "" }, host, { kind: "service", arrivesInLanes: true });
  }

  override get sharedTrouble(): Trouble | undefined {
    return this.context.listenTrouble;
  }

  accepts(contract: string): boolean {
    return this.settings.contracts.includes(contract);
  }

  /** Unless the service has a `partySource`, a message keeps the party that its sender has `stated`. */
  partyOf(msg: Msg, stated: string | undefined): Pick<Meta, "party" | "unauthenticated"> {
    const { partySource, unauthenticated } = this.settings;
    if (partySource === "none") return { party: stated };
    // A signature is judged at the message's turn.
    if (partySource === "signature") return { party: undefined };
    const party = namedPartyOf(this, msg);
    if (party !== undefined) return { party };
    // To refuse a message with no party would end its whole dialog, so it is marked, and suspended when its turn comes.
    return { party: undefined, unauthenticated: unauthenticated !== "allow" || undefined };
  }

  /** A far send port cannot see what this service and the nodes behind it go by, so its batch is divided by this. */
  batchKeyOf({ meta, body }: NewMessage): string {
    return keyOf([meta.party, addressKeyOf(this.output.downstream().addressOnArrival?.() ?? [], body, meta)]);
  }

  /** Its messages are given their lane as they arrive. */
  override laneOf(): undefined {
    return undefined;
  }

  protected override isInWrongLane(): boolean {
    return false;
  }

  /** Only an application message holds back its dialog while it is suspended. */
  override afterFailure(job: Job, failure: Failure): Operation[] {
    const { id, queue, meta } = job;
    if (!meta.dialog?.system) return super.afterFailure(job, failure);
    const move = { queue, lane: undefined };
    return [{ op: "update", id, queue, states: ["suspended"], state: "suspended", optional: true, move }];
  }

  protected override async work(job: Job): Promise<void> {
    const { dialog, yielded }: DialogMeta = job.meta;
    if (!dialog) return super.work(job);
    const draft = await this.context.endpoints
      .read(dialog.handle)
      .catch((error: unknown) => this.waitForStore(job, error));
    if (!draft || job.ended) return;
    const { endpoint } = draft;
    const isOpen = endpoint !== undefined && endpoint.own === undefined;
    if (!isOpen && (!yielded || endpoint?.own === "forgotten")) return this.leaveUnread(job, endpoint);
    if (!dialog.system) return super.work(job);
    if (dialog.system === "DialogTimer" || this.systemOutput.downstream().wired) {
      return this.run(job, job.attachEsb(job.body(), this.name), this.systemOutput);
    }

    // No flow takes this EndDialog or Error, so the service ends its side itself.
    if (dialog.system === "Error" && !yielded) return this.yield(job);
    try {
      if (isOpen)
        await this.context.actions.write({ is: "event", handle: dialog.handle, event: { is: "end", ending: {} } });
    } catch (error) {
      return this.waitForStore(job, error);
    }
    if (job.ended) return;
    if (!job.meta.cause) return void (await succeed(this, [job], [job.done()]));
    const { code, description: detail } = job.meta.cause;
    const description = `The dialog with "${dialog.farService}" failed with error ${code}.`;
    fail(this, job, { reason: "dialog-error", description, detail, final: true });
  }

  /** In a dialog the type is the message type, whatever the pipeline has found. */
  protected override run(job: Job, msg: Msg, output?: Output): void {
    if (job.meta.dialog && msg.esb) msg.esb.type = String(job.meta.properties.MessageType);
    return super.run(job, msg, output);
  }

  /** Puts an Error behind the messages that it had overtaken, so that they are read before it ends the endpoint. */
  private async yield(job: Job): Promise<void> {
    const id = newId();
    const meta: DialogMeta = { ...job.meta, yielded: true };
    const last = insertOf(job.queue, { id, trace: id, meta, body: job.message.body });
    await succeed(this, [job], [job.done(), { op: "delete", id: job.id }, last]);
  }

  /** The message's endpoint has ended, so no flow will see it. */
  private leaveUnread(job: Job, endpoint: Endpoint | undefined): void {
    const fault = endpoint?.own === "forgotten" ? undefined : unreadFault(job.meta);
    if (fault) fail(this, job, fault, job.message.attempts);
    else terminate(this, [job]);
  }

  /** The store became unavailable, which is no fault of the message's, so no attempt is spent. */
  private waitForStore(job: Job, error: unknown): void {
    if (job.ended) return;
    const description = `${this.label} could not reach the state of the message's dialog.`;
    const fault: Fault = { reason: "flow-error", description, detail: messageOf(error) };
    postpone(this, job, fault, this.broker.clock.now() + PAUSE_MS);
  }
}
