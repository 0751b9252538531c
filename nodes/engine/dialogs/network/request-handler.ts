import type { Peer } from "../../../model/link.js";
import { frameOf, requestIn } from "./frames.js";
import type { Acknowledgement, Envelope } from "./protocol.js";

export interface RequestContext {
  router: {
    /** Grows whenever a route, service or link may have appeared. */
    readonly generation: number;
    routeIncoming(envelope: Envelope): Promise<Acknowledgement>;
  };
  peer(instanceId: string): Peer | undefined;
  isPrincipal(): boolean;
  /** Another broker says that it is worth sending to it again. */
  wake(): void;
  warn(text: string): void;
}

/** Answers the requests of other brokers. */
export class RequestHandler {
  /** The instances whose messages this broker could not take. They are told when it is worth trying again. */
  private readonly waitingSenders = new Set<string>();

  constructor(private readonly context: RequestContext) {}

  /** @throws if the request breaks the protocol */
  async handle(frame: Buffer, from: Peer): Promise<Buffer> {
    const { context } = this;
    const request = requestIn(frame);
    if (!request) {
      const text = `Broker ${from.instanceId} sent a request that breaks the protocol.`;
      context.warn(text);
      throw new Error(text);
    }
    switch (request.is) {
      case "principal":
        return frameOf(context.isPrincipal());
      case "wake":
        context.wake();
        return frameOf(true);
      case "deliver":
        return frameOf(await this.deliver(request.envelopes, from));
    }
  }

  wakeSenders(): void {
    for (const instance of this.waitingSenders) {
      // This only saves a wait: a sender that cannot be told tries again by itself when it reconnects.
      this.context
        .peer(instance)
        ?.request(frameOf({ is: "wake" }))
        .catch(() => undefined);
    }
    this.waitingSenders.clear();
  }

  private async deliver(envelopes: Envelope[], from: Peer): Promise<Acknowledgement[]> {
    const { router } = this.context;
    const { generation } = router;
    const acknowledgements = await Promise.all(envelopes.map((envelope) => router.routeIncoming(envelope)));
    if (acknowledgements.some(({ is }) => is === "kept")) {
      this.waitingSenders.add(from.instanceId);
      // What was missing may have appeared while the envelopes were being routed.
      if (router.generation !== generation) this.wakeSenders();
    }
    return acknowledgements;
  }
}
