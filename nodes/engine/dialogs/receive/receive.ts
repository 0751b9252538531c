import { messageOf } from "../../../model/failure.js";
import { kept, type Acknowledgement, type Envelope } from "../network/protocol.js";
import { IncomingWindow, type DialogReceiveContext } from "./from-dialog.js";
import { receiveFromSendPort } from "./from-send-port.js";
import type { TargetService } from "./incoming-message.js";

/** Stores an envelope at a service of this broker. Never rejects: an error goes to the sender, which keeps the messages. */
export async function receive(
  context: DialogReceiveContext,
  service: TargetService | undefined,
  envelope: Envelope,
): Promise<Acknowledgement> {
  const instance = context.instanceId();
  if (!service) return kept(`Broker ${instance} has no service "${envelope.service}".`);
  try {
    const received = await (envelope.dialog
      ? new IncomingWindow(context, service, envelope, envelope.dialog).store()
      : receiveFromSendPort(context, service, envelope));
    return { is: "stored", instance, ...received };
  } catch (error) {
    return kept(`Broker ${instance} cannot store the message: ${messageOf(error)}.`);
  }
}
