import { Aggregator } from "../../engine/aggregator/aggregator.js";
import { MembersPort, type MembersHost } from "../../engine/aggregator/members-port.js";
import { newId } from "../../engine/message/ids.js";
import { troubleOfSetting } from "../../model/wrong-setting.js";
import { aggregatorRules, aggregatorSchema, type AggregatorSettings } from "../../settings/aggregator.js";
import { cronRules } from "../../settings/cron.js";
import { readSettings } from "../../settings/fields.js";
import { brokenRules, mergeRules } from "../../settings/rules.js";
import type { Read } from "../../wires/addresses.js";
import type { Node, NodeRed } from "../../wires/node-red.js";
import { type SetUp } from "../context.js";
import { flowHost, syntaxOf } from "../expressions.js";
import { storeInputIn } from "../port-input.js";
import { NO_OUTPUT, PortNode } from "../port-node.js";

function conditionOf(RED: NodeRed, node: Node, { condition }: AggregatorSettings): MembersHost["condition"] {
  const closing = new AbortController();
  node.on("close", (_removed: boolean, done: () => void) => {
    closing.abort();
    done();
  });
  return flowHost(RED, node, closing.signal).jsonata(`$boolean((${condition}))`);
}

function readsOf({ until, key, partKey, condition }: AggregatorSettings): Read[] {
  // Each document of an interchange is counted by its own place, so no two can share a batch.
  if (until === "split") return [newId];
  return [key, until === "parts" ? partKey : "", { value: until === "condition" ? condition : "", type: "jsonata" }];
}

export const setUp: SetUp = (context, node, config) => {
  const { RED, tracker } = context;
  const portNode = new PortNode(context, node, config);
  const { settings, problems } = readSettings(aggregatorSchema, config);
  problems.push(...brokenRules(mergeRules(aggregatorRules, cronRules), settings, syntaxOf(RED, node)));
  const hasCondition = settings.until === "condition" && !problems.some(({ setting }) => setting === "condition");
  const condition = hasCondition ? conditionOf(RED, node, settings) : undefined;
  tracker.addressing.set(node, { reads: readsOf(settings), deadLetters: portNode.deadLetters });

  const runs = portNode.attach(
    problems,
    (broker) => new Aggregator(broker, settings, portNode.hostFor(0), tracker.output(node, 1)),
  );
  const members =
    runs instanceof Error
      ? runs
      : new MembersPort(runs.broker, settings, { ...portNode.hostFor(NO_OUTPUT), condition }, runs);
  storeInputIn(context, node, members);
  if (members instanceof Error) return;

  members.settingProblem = problems[0] && troubleOfSetting(problems[0]);
  portNode.add(members);
  if (members.keepsOrder) tracker.orderedPorts.add(node);
};
