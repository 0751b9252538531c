// The copies that subscribers get of a document. They are made before it goes down the wires, where nodes may change it,
// and are written with its run's completion, or not at all.
import { FaultError, type Fault, type RouteMiss } from "../../model/failure.js";
import type { Msg, Properties } from "../../model/message.js";
import type { Route } from "../../settings/route-table.js";
import type { Operation } from "../../store/operations.js";
import { encodeBody } from "../message/body.js";
import { newId } from "../message/ids.js";
import { lineageOf, type Lineage } from "../message/lineage.js";
import { propertiesOf, type Meta } from "../message/meta.js";
import { insertOf, type NewMessage } from "../message/new-message.js";
import type { Job } from "../port/job.js";
import type { TargetBroker, TargetPort } from "../port/target.js";
import { explainMisses, matches } from "../run/routing.js";
import type { Output, Staged } from "../run/run.js";
import type { StoredSubscription } from "./register.js";
import type { Subscriptions } from "./subscriptions.js";

/** What publishing needs of the broker. */
export interface PublishingServices {
  readonly subscriptions: Pick<Subscriptions, "isEmpty" | "areKnown" | "all" | "takersOf" | "keepOrderOf">;
  /** The deployed port that works on a queue. */
  portOn(queueId: number): TargetPort | undefined;
}

interface Publisher {
  readonly broker: TargetBroker & PublishingServices;
  readonly label: string;
}

/** A subscriber's port need not be running, here or anywhere, so its copy goes by the queue alone. */
class StagedCopy implements Staged {
  readonly ordered: boolean;

  constructor(
    readonly broker: Publisher["broker"],
    private readonly subscription: StoredSubscription,
    private readonly message: NewMessage,
  ) {
    this.ordered = subscription.keepsOrder;
  }

  operations(): Operation[] {
    return [insertOf(this.subscription.queue, this.message)];
  }

  readonly committed = (): void => {
    const port = this.broker.portOn(this.subscription.queue);
    if (port) port.totals.accepted++;
  };
}

/** A count of hops cannot end a loop of several subscribers, whose messages multiply on each round. This ends it early. */
const MAX_SPREAD = 32;

/** @throws FaultError if the message has come round too often */
function spreadAfter({ subscribers = [], spread }: Lineage, takers: StoredSubscription[]): number | undefined {
  const repeated = takers.find(({ nodeId }) => subscribers.includes(nodeId));
  if (!repeated) return spread;
  const grown = (spread ?? 1) * Math.max(2, takers.length);
  if (spread === undefined || grown <= MAX_SPREAD) return grown;
  const description =
    `The message keeps coming back to the subscriber "${repeated.name}": the ports form a loop. ` +
    "Add a condition on ReceivePortName to its filter, to leave out what it has sent on itself.";
  throw new FaultError({ reason: "poison", description });
}

/** `msg` has passed the publisher's pipeline. @throws FaultError */
export function copiesOf({ broker }: Publisher, job: Job, msg: Msg, isOnlyWay: boolean): Staged[] {
  const { meta } = job;
  const properties = propertiesOf(meta);
  const takers = broker.subscriptions.takersOf(properties, meta.party);
  if (takers.length === 0) return [];
  const spread = spreadAfter(meta, takers);
  // The publisher has accepted the message, so the size that its pipeline gave it must not make it fail.
  const body = encodeBody(msg, Infinity);
  const unjudged = isOnlyWay && takers.every(({ isTooWide }) => isTooWide) ? "needed" : "spare";
  // A copy has no caller and no dialog, so a subscriber cannot answer in its publisher's place.
  const { context, cause, ordinal, subscribers = [] } = meta;
  const shared = { ...lineageOf(meta), hops: meta.hops + 1, spread, type: msg.esb?.type, context, cause, ordinal };
  return takers.map((taker) => {
    const copy: Meta = { ...shared, properties, subscribers: [...new Set(subscribers).add(taker.nodeId)] };
    if (taker.isTooWide) copy.unjudged = unjudged;
    return new StagedCopy(broker, taker, { id: newId(), trace: job.message.trace, parent: job.id, meta: copy, body });
  });
}

/** Why each of these subscriptions does not take a document. It quotes the document's values. */
export function missesOf(
  subscriptions: Pick<Route, "name" | "filter">[],
  properties: Properties,
  party: string | undefined,
): RouteMiss[] {
  const denial = party === undefined ? "the message has no party" : `the party is ${JSON.stringify(party)}`;
  return subscriptions.flatMap((each) =>
    matches(each, properties)
      ? { route: each.name, why: `it takes only the parties that it lists, and ${denial}` }
      : explainMisses([each], properties),
  );
}

function noSubscriber({ broker, label }: Publisher, { meta }: Job): Fault {
  const properties = propertiesOf(meta);
  return {
    reason: "no-route",
    description: `${label} has no wires, and no subscription takes the message.`,
    properties,
    routes: missesOf(broker.subscriptions.all(), properties, meta.party),
  };
}

/** Stands in for the output of a port that has no wires. Its subscribers are the ends of its runs. */
export function onlyToSubscribers(port: Publisher, { downstream }: Output, copies: Staged[]): Output {
  return {
    downstream,
    follow(_msg, run) {
      for (const copy of copies) run.stage(copy);
      if (copies.length === 0) run.missRoute(noSubscriber(port, run.job));
      run.conclude();
      return { explain: (fault) => fault, close() {} };
    },
  };
}
