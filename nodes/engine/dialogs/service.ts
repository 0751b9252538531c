import type { Failure } from "../../model/failure.js";
import type { Msg } from "../../model/message.js";
import type { ReceivePortSettings } from "../../settings/receive-port.js";
import type { Operation } from "../../store/operations.js";
import type { Broker } from "../broker/broker.js";
import { fail } from "../failure/fail.js";
import { newId } from "../message/ids.js";
import type { Meta } from "../message/meta.js";
import { insertOf } from "../message/new-message.js";
import type { Job } from "../port/job.js";
import type { PortHost } from "../port/port.js";
import { ReceivePort } from "../receive/receive-port.js";
import type { Output } from "../run/run.js";
import { succeed } from "../run/succeed.js";
import type { Dialogs } from "./dialogs.js";
import { reportSuspended, setAside, unreadFailure } from "./leftovers.js";
import { putBack } from "./own-queue.js";
import type { Side } from "./side.js";

/** A receive port that dialogs and service ports send to. A dialog is a lane in its queue, and a group is a lock. */
export class Service extends ReceivePort {
  declare readonly broker: Broker;

  constructor(
    readonly dialogs: Dialogs,
    settings: ReceivePortSettings,
    host: PortHost,
    private readonly systemOutput: Output,
  ) {
    super(dialogs.broker, { ...settings, orderKey: "" }, host, { kind: "service", arrivesInLanes: true });
  }

  /** With no source of its own, a message keeps the party that it had at its sender. */
  partyOf(msg: Msg, stated: string | undefined): Pick<Meta, "party" | "unauthenticated"> {
    const { partySource, partyValue, unauthenticated } = this.settings;
    if (partySource === "none") return { party: stated };
    const name = partySource === "fixed" ? partyValue : this.host.property(msg, partyValue);
    if ((typeof name === "string" && name !== "") || typeof name === "number") return { party: String(name) };
    // To refuse it would end its whole dialog, so it is suspended instead.
    return { party: undefined, unauthenticated: unauthenticated !== "allow" || undefined };
  }

  /** Its messages are given their lane as they arrive. */
  override laneOf(): undefined {
    return undefined;
  }

  protected override isInWrongLane(): boolean {
    return false;
  }

  /** Only an application message holds back its dialog while it is suspended. */
  override afterFailure(job: Job): Operation[] {
    const { id, queue, meta } = job;
    if (!meta.dialog?.system) return super.afterFailure(job);
    const move = { queue, lane: undefined };
    return [{ op: "update", id, queue, states: ["suspended"], state: "suspended", optional: true, move }];
  }

  protected override async work(job: Job): Promise<void> {
    const { dialog, yielded } = job.meta;
    if (!dialog) return super.work(job);
    const draft = await this.dialogs.sides.read(dialog.handle).catch(() => putBack(this, job));
    if (!draft || job.ended) return;
    const { side } = draft;
    const isOpen = side !== undefined && side.own === undefined;
    if (!isOpen && (!yielded || side?.own === "forgotten")) return this.setAside(job, side);
    if (!dialog.system) return super.work(job);
    if (dialog.system === "DialogTimer" || this.systemOutput.downstream().wired) {
      return this.run(job, job.attachEsb(job.body(), this.name), this.systemOutput);
    }
    if (dialog.system === "Error" && !yielded) return this.yield(job);
    try {
      if (isOpen) await this.dialogs.desk.act({ is: "event", handle: dialog.handle, event: { is: "end", ending: {} } });
    } catch {
      return putBack(this, job);
    }
    if (job.ended) return;
    if (!job.meta.cause) return void (await succeed(this, [job], [job.done()]));
    const { code, description: detail }: Failure = job.meta.cause;
    const description = `The dialog with "${dialog.farService}" failed with error ${code}.`;
    fail(this, job, { reason: "dialog-error", description, detail, final: true });
  }

  /** In a dialog the type is the message type, whatever the pipeline has found. */
  protected override run(job: Job, msg: Msg, output?: Output): void {
    if (job.meta.dialog && msg.esb) msg.esb.type = String(job.meta.properties.MessageType);
    return super.run(job, msg, output);
  }

  /** An Error that no flow takes ends the side, so it goes behind the messages that it had overtaken. */
  private async yield(job: Job): Promise<void> {
    const id = newId();
    const last = insertOf(job.queue, { id, trace: id, meta: { ...job.meta, yielded: true }, body: job.message.body });
    await succeed(this, [job], [job.done(), { op: "delete", id: job.id }, last]);
  }

  private async setAside(job: Job, side: Side | undefined): Promise<void> {
    const failure = side?.own === "forgotten" ? undefined : unreadFailure(this.name, job.meta);
    this.dispatcher.release(job, false);
    const refusal = await this.broker.store.commitWithRetry({
      operations: [setAside(job.update("queued"), failure, this.broker.clock.now())],
    });
    if (failure && !refusal) reportSuspended(this, job, failure);
  }
}
