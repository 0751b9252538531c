// The `mqtt` source subscribes to a topic filter, and the `mqtt` transport publishes to a topic.
import { expanded, flag, text } from "../../settings/fields.js";
import { outputEncoding } from "../../settings/output-encoding.js";
import { ownProblems } from "../../settings/problems.js";
import { requiredIf } from "../../settings/rules.js";
import { connection, needsConnection } from "../connection/settings.js";
import { defineSource, defineTransport } from "../spec.js";
import { hasStrayWildcard, isMqttText, isShared, isWellShared, WILDCARD } from "../../settings/mqtt-topics.js";
import { templateProblem } from "../../settings/templates.js";

export const problems = ownProblems({
  notMqttText: "cannot hold control characters, or be longer than 65,535 bytes",
  strayWildcard: "can have + only as a whole level, and # only as the whole last level",
  notSharedFilter: "must be like $share/group/topic to share a subscription",
  wildcardInTopic: "cannot hold + or #, which are only for subscribing",
});

const topic = expanded(text());

export const source = defineSource({
  name: "mqtt",
  mayPromote: (property) => property === "Topic",
  schema: { connection, topic, clientId: expanded(text()) },
  rules: {
    ...needsConnection,
    topic: [
      (settings) => requiredIf(settings.topic === ""),
      (settings) => !isMqttText(settings.topic) && problems.notMqttText,
      (settings) => isShared(settings.topic) && !isWellShared(settings.topic) && problems.notSharedFilter,
      (settings) => hasStrayWildcard(settings.topic) && problems.strayWildcard,
    ],
    clientId: [({ clientId }) => !isMqttText(clientId) && problems.notMqttText],
  },
});

export const transport = defineTransport({
  name: "mqtt",
  // Messages in flight share one connection, and many of them share a sync.
  concurrency: 64,
  readsTopic: (settings) => settings.topic === "",
  schema: { connection, topic, retain: flag(), encoding: outputEncoding },
  rules: {
    ...needsConnection,
    topic: [
      (settings) => !isMqttText(settings.topic) && problems.notMqttText,
      (settings) => WILDCARD.test(settings.topic.replace(/\{\{[^{}]*\}\}/g, "")) && problems.wildcardInTopic,
      (settings) => templateProblem(settings.topic),
    ],
  },
});
