// The MQTT transport. A message is delivered when the server has answered it with a PUBACK that is no refusal.
import { mediaTypeOf } from "../../model/content-type.js";
import { faultOf } from "../../model/failure.js";
import { bodyOf } from "../../model/outgoing-body.js";
import type { Delivery, DeliveryOutcome, Transport } from "../../model/transport.js";
import { isMqttText } from "../../settings/mqtt-topics.js";
import type { Line } from "../connection/channel.js";
import { endpointOf } from "../connection/endpoint.js";
import { OnDemand } from "../connection/on-demand.js";
import { ConnectionError } from "../connection/trouble.js";
import type { AdapterHost, AdapterSettings, TransportRuntime } from "../runtime.js";
import { Link, needQos1, newClientId } from "./link.js";
import { refuseLoop } from "./loops.js";
import { Publisher, type Publication } from "./sending/publisher.js";
import { topicWriter } from "./sending/topic.js";
import { transport } from "./settings.js";

/** No port has more attempts in flight than this. */
const MOST_SUSPECTS = 10_000;

const CANNOT_KNOW =
  "This port uses MQTT 3.1.1, in which a server cannot say that it refuses a message, as for a topic that its access " +
  "list forbids. Such a message counts as delivered. Set the connection's mqttVersion to 5 if the server has it.";

function propertiesOf(delivery: Delivery, charset: string | undefined): Publication["properties"] {
  const mediaType = mediaTypeOf(delivery, charset).replaceAll("\t", " ");
  return { contentType: isMqttText(mediaType) ? mediaType : "application/octet-stream", esbId: delivery.id };
}

/** @throws SettingError */
function openMqttTransport(settings: AdapterSettings<typeof transport>, host: AdapterHost): Transport {
  const { retain, timeout } = settings;
  const endpoint = endpointOf(host.RED, settings.connection, "mqtt");
  const { location } = endpoint;
  const writeTopic = topicWriter(settings.topic);
  // With one id for all its connections, the server ends a broken one before it takes later messages from the next.
  const clientId = newClientId();
  /** The ids of the messages that were sent and never answered. One of them may be why the connection ended. */
  const suspects = new Set<string>();

  async function open(line: Line): Promise<Publisher> {
    const link = await Link.over(line, endpoint, { clientId, clean: true, timeout });
    const answer = await link.logIn();
    needQos1(answer);
    if (retain && answer.properties?.retainAvailable === false) {
      throw new ConnectionError("unsupported", "it retains no messages, and this port has retain on");
    }
    return new Publisher(link, location, answer);
  }
  const connection = new OnDemand({ endpoint, host, timeout, open });

  /** @throws FaultError */
  function topicOf(delivery: Delivery): string {
    const topic = writeTopic(delivery);
    refuseLoop(endpoint.address, topic, delivery.properties);
    return topic;
  }

  /** @throws FaultError */
  function publicationOf(delivery: Delivery): Publication {
    const topic = topicOf(delivery);
    const { bytes, encoding } = bodyOf(delivery, settings.encoding);
    const properties = endpoint.mqttVersion === 5 ? propertiesOf(delivery, encoding?.charset) : undefined;
    return { topic, payload: bytes, retain, properties, alone: suspects.has(delivery.id), state: undefined };
  }

  /** A message that is still waiting for its turn when a connection ends goes on the next, in the same attempt. */
  async function publish(publication: Publication, signal: AbortSignal): Promise<DeliveryOutcome> {
    const failing = `Cannot publish to ${location}`;
    const outcome = await connection.attempt(signal, failing, (publisher) => publisher.publish(publication, signal));
    if (publication.state !== "waiting" || signal.aborted) return outcome;
    return publish(Object.assign(publication, { state: undefined }), signal);
  }

  async function send(delivery: Delivery, signal: AbortSignal): Promise<DeliveryOutcome> {
    const publication = publicationOf(delivery);
    const outcome = await publish(publication, signal);
    const { fault } = outcome;
    if (!fault || fault.final) suspects.delete(delivery.id);
    else if (publication.state === "sent") suspects.add(delivery.id);
    // A message that an operator has terminated never comes again, so the oldest are forgotten.
    if (suspects.size > MOST_SUSPECTS) suspects.delete(suspects.values().next().value ?? "");
    return outcome;
  }

  return {
    location,
    readsTopic: transport.readsTopic(settings),
    warnings: endpoint.mqttVersion === 4 ? [{ kind: "mqttVersion", text: CANNOT_KNOW }] : [],
    addressOf: topicOf,
    send: (delivery, signal) =>
      send(delivery, signal).catch((error: unknown) => ({
        fault: faultOf(error, { reason: "transport", description: `Cannot publish to ${location}.` }),
      })),
    close: () => connection.close(),
  };
}

export const runtime: TransportRuntime<typeof transport> = {
  open: async (settings, host) => openMqttTransport(settings, host),
};
