import type { LinkOptions, Links, Peer } from "../model/link.js";
import { SettingError } from "../settings/fields.js";
import { parseAddress } from "./address.js";
import type { LinkContext } from "./connection.js";
import { Dialer } from "./dialer.js";
import { listen } from "./listener.js";
import { deriveKey } from "./secure.js";

const QUIET_MS = 3_600_000;
const MAX_LINES = 200;

/** Logs each line at most once an hour, and only so many lines, so that neither retries nor strangers flood the log. */
function withoutRepeats(log: (text: string) => void): (text: string) => void {
  const said = new Set<string>();
  let since = performance.now();
  return (text) => {
    if (performance.now() - since > QUIET_MS) {
      said.clear();
      since = performance.now();
    }
    if (said.has(text) || said.size >= MAX_LINES) return;
    said.add(text);
    log(text);
  };
}

/** Opens this broker's end of the links to other brokers. @throws SettingError */
export async function openLinks(options: LinkOptions): Promise<Links> {
  if (!options.secret) throw new SettingError("secret", "is required to talk to other brokers");
  const peers = new Map<string, Peer[]>();
  const dialers = new Map<string, Dialer>();
  let closed = false;

  const context: LinkContext = {
    options: { ...options, log: withoutRepeats((text) => options.log(text)) },
    key: await deriveKey(options.secret),
    beatMs: options.beatMs ?? 1000,
    opened(peer, connection) {
      const { instanceId } = peer;
      peers.set(instanceId, [peer, ...(peers.get(instanceId) ?? [])]);
      void connection.ended.then(() => {
        const others = peers.get(instanceId)?.filter((other) => other !== peer) ?? [];
        if (others.length > 0) peers.set(instanceId, others);
        else peers.delete(instanceId);
      });
      options.connected(peer);
    },
  };
  const listener = options.listen && (await listen(options.listen, context));

  return {
    async dial(address) {
      if (closed) throw new Error("The links of this broker are closed.");
      const parsed = parseAddress(address);
      const dialer = dialers.get(parsed.name) ?? new Dialer(parsed, context);
      dialers.set(parsed.name, dialer);
      return dialer.peer;
    },
    hangUp(address) {
      const { name } = parseAddress(address);
      dialers.get(name)?.close();
      dialers.delete(name);
    },
    peers: (instanceId) => peers.get(instanceId) ?? [],
    async close() {
      closed = true;
      for (const dialer of dialers.values()) dialer.close();
      await listener?.close();
    },
  };
}
