import { SettingError } from "../settings/fields.js";
import type { Endpoint } from "./initiator.js";

const DEFAULT_PORT = 4022;

/** `name` is the address in its one spelling. @throws SettingError */
export function parseEndpoint(address: string): Endpoint & { name: string } {
  const url = URL.canParse(address) ? new URL(address) : undefined;
  if (url?.protocol !== "tcp:" || url.hostname === "" || url.port === "0") {
    throw new SettingError("address", `must look like tcp://host:${DEFAULT_PORT}/, not "${address}"`);
  }
  const [host, port] = [url.hostname.toLowerCase(), Number(url.port || DEFAULT_PORT)];
  return { host: host.replace(/^\[|\]$/g, ""), port, name: `tcp://${host}:${port}/` };
}
