import type { FailureGroup } from "./answers.js";
import { dateOf, type Call, type Route } from "./route.js";

/** Largest first. Routing failure reports are in no port's queue, and so are left out. */
async function listFailures({ broker }: Call): Promise<FailureGroup[]> {
  const { read } = broker.store;
  const countedAt = dateOf(broker, broker.clock.now());
  const groups = new Map<string, FailureGroup>();
  const describing: Promise<unknown>[] = [];
  for (const { queue: id, state, reason, count } of await read.counts()) {
    const queue = broker.catalogue.byId(id);
    if (!queue || !reason || (state !== "suspended" && state !== "failed")) continue;
    const empty = { count: 0, suspended: 0, failed: 0, descriptions: {}, countedAt };
    const group: FailureGroup = groups.get(`${id} ${reason}`) ?? {
      port: queue.name,
      kind: queue.kind,
      reason,
      ...empty,
    };
    groups.set(`${id} ${reason}`, group);
    group.count += count;
    group[state] += count;
    const newest = read.list({ queues: [id], states: [state], reason, limit: 1 });
    describing.push(newest.then(([message]) => (group.descriptions[state] = message?.failure?.description)));
  }
  await Promise.all(describing);
  return [...groups.values()].sort((a, b) => b.count - a.count);
}

export const failureRoutes: Route[] = [
  { method: "GET", path: "failures", event: "failures.list", needsWrite: false, handle: listFailures },
];
