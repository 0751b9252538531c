// The queue in which a dialog's messages stay until the far side has stored them. Each conversation endpoint is a lane,
// with one window in flight. Attempts, retries and suspension are the send engine's: this file says what an attempt is.
import type { DialogError } from "../../model/dialog.js";
import { MIB } from "../../model/message.js";
import type { RetryRule } from "../../settings/broker.js";
import { decode, encode } from "../../store/codec.js";
import { internalHost, internalSettings, type BrokerNode } from "../port/internal-port.js";
import type { Job } from "../port/job.js";
import type { PortBroker } from "../port/port.js";
import { readFollowers } from "../send/followers.js";
import { Sender, type AttemptResult, type Jobs } from "../send/sender.js";
import type { EndpointDraft, EndpointStore } from "./endpoints/endpoint-store.js";
import { brokerErrorOf, CODES, isClosed, type Endpoint, type EndpointEvent } from "./endpoints/endpoint.js";
import { terminate, undeliverable } from "./endpoints/undeliverable.js";
import type { Network } from "./network/network.js";
import type { Stored } from "./network/protocol.js";
import type { Router, SendResult } from "./routing/router.js";
import { repairFor } from "./send/removed-messages.js";
import { envelopeOf, isEnd, mustSendEnd, WINDOW_BYTES, WINDOW_MESSAGES, windowLength } from "./send/window.js";

const RESENDING: RetryRule = { name: "", retries: Infinity, interval: 0.5, factor: 2, maxInterval: 54 };

/**
 * A window gets this divided by the number in flight. Followers do not count in the queue's memory account besides: all
 * destinations share that, so a few windows on a slow link would fill it and stop every other dialog.
 */
const BYTES_OF_ALL_WINDOWS = 16 * MIB;

/** Asks the instance that holds a connection to send a reply which another instance on the same store could not. */
const WAY_BACK_TOPIC = "way back";

export interface TransmissionContext {
  endpoints: Pick<EndpointStore, "read" | "commit" | "stage">;
  router: Pick<Router, "isReady" | "generation" | "routeOutgoing" | "reportDelayed">;
  network: Pick<Network, "peer">;
}

type Attempting = Promise<AttemptResult | undefined>;

/** The event that ends a dialog with an error. Only the members that the protocol names are taken, since it is stored. */
const giveUp = ({ code, description }: DialogError): EndpointEvent => ({ is: "give-up", error: { code, description } });

export class TransmissionQueue extends Sender {
  constructor(
    broker: PortBroker,
    node: BrokerNode,
    private readonly context: TransmissionContext,
  ) {
    super(broker, "transmission", internalSettings("transmission"), internalHost(node));
  }

  protected override get isReady(): boolean {
    return this.context.router.isReady && super.isReady;
  }

  override retryRuleFor(): RetryRule {
    return RESENDING;
  }

  onSignal(topic: string, data: Uint8Array): void {
    if (topic !== WAY_BACK_TOPIC || !this.queue) return;
    const { id, instance } = decode<{ id: string; instance: string }>(data);
    if (!this.context.network.peer(instance)) return;
    // The transaction that makes it due also claims it, for this instance.
    void this.broker.store.commit({
      operations: [{ op: "update", id, queue: this.queueId, states: ["retrying"], state: "queued" }],
    });
  }

  protected async tryOnce(jobs: Jobs): Attempting {
    const [head] = jobs;
    const bytes = Math.min(WINDOW_BYTES, Math.floor(BYTES_OF_ALL_WINDOWS / this.dispatcher.size));
    // After a failure the head goes alone, so that a backlog is not read again for every attempt.
    const goesAlone = head.message.lane === undefined || head.isolated || isEnd(head) || head.message.attempts > 0;
    const [draft, followers] = await Promise.all([
      this.context.endpoints.read(head.meta.dialog?.handle ?? ""),
      goesAlone ? undefined : readFollowers(this, head, { limit: WINDOW_MESSAGES - 1, bytes }),
    ]);
    jobs.push(...(followers?.jobs ?? []));
    jobs.length = windowLength(jobs, bytes);
    return this.transmit(jobs, draft);
  }

  /** Sends the window, if the endpoint allows that, and turns the far side's response into the attempt's result. */
  private async transmit(jobs: Jobs, draft: EndpointDraft): Attempting {
    const [head] = jobs;
    if (head.ended) return undefined;
    const { router } = this.context;
    const { endpoint } = draft;
    const now = this.broker.clock.now();
    const broken = endpoint && brokerErrorOf(endpoint, now);
    // With nothing to send, an end is finished as if it had been acknowledged, and messages are refused.
    if (!endpoint || isClosed(endpoint) || (isEnd(head) ? !mustSendEnd(endpoint, broken) : broken)) {
      return isEnd(head) ? this.acknowledged(jobs, draft, { count: 0 }) : this.refused(jobs, draft, broken);
    }

    // The envelope is empty until one instance has answered for the service, so that no message can be stored by two.
    const { generation } = router;
    const result = await router.routeOutgoing(
      envelopeOf(endpoint, endpoint.pinned ? jobs : [], broken, now),
      endpoint.back,
    );
    if (head.ended) return undefined;
    if (result.is !== "stored") return this.unacknowledged(head, endpoint, result, router.generation !== generation);
    if (!endpoint.pinned) {
      const farSide = { pinned: true, farInstance: result.instance, back: result.local ? [] : undefined };
      return this.transmitAfter(jobs, draft, (fresh) => fresh.assign(farSide));
    }
    const { count, error } = result;
    // An end that the far side answers with an error is sent again, with that error as its own.
    if (isEnd(head) && error && !broken) return this.transmitAfter(jobs, draft, (fresh) => fresh.apply(giveUp(error)));
    if (isEnd(head) || count > 0) return this.acknowledged(jobs, draft, result);
    return error?.code === CODES.outOfStep ? this.outOfStep(jobs, draft, error) : this.refused(jobs, draft, error);
  }

  /** Finishes what the far side has stored. Any others stay queued, and the next attempt finds out what becomes of them. */
  private acknowledged(
    jobs: Jobs,
    draft: EndpointDraft,
    { count, error }: Pick<Stored, "count" | "error">,
  ): AttemptResult {
    // The end is acknowledged with the messages before it, unless they met an error. An end that went alone always is.
    const hasEnded = isEnd(jobs[count]) && (count === 0 || !error);
    jobs.length = hasEnded ? count + 1 : count;
    const staged = this.context.endpoints.stage(draft, (fresh) => {
      fresh.countSent(count);
      // A disagreement about the numbers may yet be repaired, once the message that it is about is the head.
      if (error && error.code !== CODES.outOfStep) fresh.apply(giveUp(error));
      if (hasEnded) fresh.apply({ is: "drained" });
    });
    return { staged: [staged], count };
  }

  /**
   * Nothing is known to be stored, so the head is retried. If the result `isOutdated`, because a route, service or link
   * has appeared since the attempt began, the retry is due at once.
   */
  private unacknowledged(
    head: Job,
    endpoint: Endpoint,
    { is, why }: Exclude<SendResult, Stored>,
    isOutdated: boolean,
  ): AttemptResult {
    const { router, network } = this.context;
    if (is === "delayed" && head.attempt === 1) router.reportDelayed(head.id, why);
    const instance = endpoint.back?.[0];
    const needsOtherInstance = instance !== undefined && !network.peer(instance);
    // The attempt at the end of the lifetime suspends the message.
    const lifetimeEnd = endpoint.broken ? undefined : endpoint.expiresAt;
    return {
      fault: { reason: is === "delayed" ? "no-route" : "transport", description: why },
      retryBy: isOutdated ? this.broker.clock.now() : lifetimeEnd,
      signal: needsOtherInstance
        ? { op: "signal", topic: WAY_BACK_TOPIC, data: encode({ id: head.id, instance }) }
        : undefined,
    };
  }

  /** The far side has another message under the head's sequence number, or is missing an earlier one. */
  private async outOfStep(jobs: Jobs, draft: EndpointDraft, error: DialogError): Attempting {
    const repair = await repairFor(this.broker.store, draft.handle, jobs[0]);
    if (!repair) return this.refused(jobs, draft, error);
    const write = (fresh: EndpointDraft): void => {
      fresh.writes.push(...repair.writes);
      if (repair.is === "skip-number") fresh.countSent(1);
    };
    if (repair.is === "skip-number") return this.transmitAfter(jobs, draft, write);
    jobs.length = 1;
    return jobs[0].ended ? undefined : { staged: [this.context.endpoints.stage(draft, write)], count: 0 };
  }

  /**
   * The window's messages will never be stored, because of `error` or else because a side has ended. The error is
   * committed first, so that no later message of the dialog can be sent in their place. After a crash before they are
   * suspended, the next attempt finds the error and comes here again.
   */
  private async refused(jobs: Jobs, draft: EndpointDraft, error: DialogError | undefined): Attempting {
    const [head] = jobs;
    const written = await this.commitWhileClaimed(head, draft, (fresh) => error && fresh.apply(giveUp(error)));
    if (!written || head.ended) return undefined;
    // An end behind these messages has not been heard, and goes by itself afterwards.
    if (isEnd(jobs.at(-1))) jobs.pop();
    if (written.endpoint?.own === "forgotten") return void terminate(this, jobs);
    const why = error ? `failed with error ${error.code}` : "ended";
    const description = `The dialog with "${head.meta.dialog?.farService}" ${why} before the message was acknowledged.`;
    return { fault: undeliverable(description, error?.description) };
  }

  /** Changes the endpoint, and then goes on with the same attempt. */
  private async transmitAfter(jobs: Jobs, draft: EndpointDraft, edit: (draft: EndpointDraft) => void): Attempting {
    if (!(await this.commitWhileClaimed(jobs[0], draft, edit))) return undefined;
    return this.transmit(jobs, await this.context.endpoints.read(draft.handle));
  }

  /** Commits a change to the endpoint. Writes nothing, and gives nothing, if another instance has taken the head over. */
  private commitWhileClaimed(
    head: Job,
    first: EndpointDraft,
    edit: (draft: EndpointDraft) => void,
  ): Promise<EndpointDraft | undefined> {
    return this.context.endpoints.commit(first, (draft) => {
      draft.writes.push(head.update("active"));
      edit(draft);
    });
  }
}
