// `filter` remembers the last value that it let through, so it would take a retry for a repeat and drop it.
import type { Msg } from "../../model/message.js";
import type { Shim, ShimContext } from "../behaviour.js";
import type { Node } from "../node-red.js";
import type { RunOutcome, Visit } from "../tracked-run.js";

interface Filter extends Node {
  /** The last value of each topic. */
  previous?: Record<string, unknown>;
  septopics?: boolean;
  topi?: string;
}

/** A value that the filter let through, and what it had remembered until then. */
interface Change {
  by: RunOutcome;
  before: unknown;
}

export function shimFilter(context: ShimContext): Shim {
  const node: Filter = context.node;
  const changes = new Map<string, Change[]>();
  /** The node does all its work at once, so whatever it does is about the message that went in last. */
  let current: { visit: Visit; topic: string; before: unknown } | undefined;

  function topicOf(msg: Msg): string {
    try {
      return String((node.septopics && context.util.getMessageProperty(msg, node.topi ?? "topic")) || "_no_topic");
    } catch {
      return "_no_topic";
    }
  }

  /** Takes back the latest changes, as far as they were made by runs that failed or that `now` repeats. */
  function undo(topic: string, now: RunOutcome, previous: Record<string, unknown>): void {
    const made = changes.get(topic) ?? [];
    for (let last = made.at(-1); last; last = made.at(-1)) {
      if (last.by === now || (last.by.succeeded !== false && last.by.subject !== now.subject)) return;
      if (last.before === undefined) delete previous[topic];
      else previous[topic] = last.before;
      made.pop();
    }
  }

  return {
    admit(visit) {
      const topic = topicOf(visit.msg);
      const { previous = {} } = node;
      if ("reset" in visit.msg) changes.delete(topic);
      undo(topic, visit.branch.tracked.outcome, previous);
      current = { visit, topic, before: previous[topic] };
      return undefined;
    },
    untrackedInput: () => (current = undefined),
    sent(msg) {
      if (!current || current.visit.msg !== msg) return void changes.delete(topicOf(msg as Msg));
      const { visit, topic, before } = current;
      const by = visit.branch.tracked.outcome;
      const made = changes.get(topic) ?? [];
      if (made.at(-1)?.by === by) return;
      const settled = made.findLastIndex((change) => change.by.succeeded);
      changes.set(topic, [...made.slice(Math.max(settled, 0)), { by, before }]);
    },
    warned(detail) {
      if (current && context.graph.leadsToEnd(node))
        context.fail(current.visit, "found no number to compare.", { detail });
    },
  };
}
