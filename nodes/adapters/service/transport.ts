import { ServicePort } from "../../engine/dialogs/service-port.js";
import type { TransportRuntime } from "../runtime.js";
import type { transport } from "./settings.js";

/** A service takes many messages in one exchange and in order, so this is a kind of port and not a `Transport`. */
export const runtime: TransportRuntime<typeof transport> = {
  makePort: ({ dialogs, settings, host }) => new ServicePort(dialogs(), settings, host),
};
