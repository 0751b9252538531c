import { faultOf, FaultError, messageOf } from "../../model/failure.js";
import { adoptResult, openTransform, type Transform, type TransformHost } from "../../pipeline/index.js";
import { readCredentials } from "../../settings/credentials.js";
import { readSettings } from "../../settings/fields.js";
import { brokenRules } from "../../settings/rules.js";
import { transformKindOf, transformRules, transformSchema } from "../../settings/transform.js";
import { WHOLE_MESSAGE, type Read } from "../../wires/addresses.js";
import { showStatus } from "../../wires/status.js";
import { showProblem, type SetUp } from "../context.js";
import { transformHost } from "../expressions.js";
import { opened } from "../opened.js";

/** A map sees more than the payload only through its expression and its parameters. Each is added to `reads`. */
const noting = (reads: Read[], host: TransformHost): TransformHost => ({
  ...host,
  jsonata(value) {
    reads.push({ value, type: "jsonata" });
    return host.jsonata(value);
  },
  parameter(parameter) {
    reads.push(parameter);
    return host.parameter(parameter);
  },
});

export const setUp: SetUp = ({ RED, tracker }, node, config) => {
  const read = readSettings(transformSchema, config);
  const secrets = readCredentials(transformKindOf(read.settings).credentials, node.credentials);
  const settings = { ...secrets.credentials, ...read.settings };
  const problems = [...read.problems, ...secrets.problems, ...brokenRules(transformRules, settings)];
  const label = `Transform "${settings.name || config.id}"`;
  const closing = new AbortController();

  const releasePorts = tracker.preparing.add(node);
  let isReady = false;
  tracker.addressing.set(node, { reads: [WHOLE_MESSAGE] });

  function onCompile(): void {
    if (!closing.signal.aborted) showStatus(RED, node, { fill: "grey", shape: "ring", states: ["compiling"] });
  }

  const open = async (): Promise<Transform> => {
    try {
      if (problems[0]) throw problems[0];
      const reads: Read[] = [];
      const host = { ...noting(reads, transformHost(RED, node, closing.signal)), isDeployed: true, onCompile };
      const transform = await openTransform(settings, host);
      tracker.addressing.set(node, { reads });
      opened.add(node);
      showStatus(RED, node);
      return transform;
    } catch (error) {
      if (!closing.signal.aborted) showProblem(RED, node, error);
      // The node stays in the flow and fails each message, so that the message is kept where an operator can resend it.
      const wrong = new FaultError({ reason: "transform", description: `Wrong setting ${messageOf(error)}` });
      return { apply: () => Promise.reject(wrong), close() {} };
    }
  };
  const opening = open().finally(() => {
    isReady = true;
    releasePorts();
  });

  // Messages are worked on side by side, and leave in the order in which they came.
  let previous: Promise<unknown> = opening;
  node.on("input", (msg, send, done) => {
    // The ports that lead here are waiting, but a run may have been on its way when the node was deployed.
    if (!isReady) tracker.tokens.find(msg)?.tracked.run.suspendTimeout(opening);
    const outcome = Promise.allSettled([opening.then((transform) => transform.apply(msg)), previous]);
    previous = outcome
      .then(([result]) => {
        if (result.status === "rejected") {
          const fault = faultOf(result.reason, { reason: "transform", description: "The map broke down." });
          // A deploy is no fault of the message's, and this reason is one that may be retried.
          const stopped = { reason: "flow-error", description: "It stopped before it had finished." } as const;
          const { description, ...rest } = closing.signal.aborted ? stopped : fault;
          return done(new FaultError({ ...rest, description: `${label}: ${description}` }));
        }
        adoptResult(msg, result.value);
        send(msg);
        done();
      })
      .catch(done);
  });

  node.on("close", (done) => {
    closing.abort();
    releasePorts();
    // A compile that is under way goes on, for the next deploy to find in the cache.
    void opening.then((transform) => transform.close());
    done();
  });
};
