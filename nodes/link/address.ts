import { SettingError } from "../settings/fields.js";

const DEFAULT_PORT = 4022;

export interface TcpAddress {
  host: string;
  port: number;
}

/** `name` is the address in canonical form, so that two spellings of it share one connection. @throws SettingError */
export function parseAddress(address: string): TcpAddress & { name: string } {
  const url = URL.canParse(address) ? new URL(address) : undefined;
  if (url?.protocol !== "tcp:" || url.hostname === "" || url.port === "0") {
    throw new SettingError("address", `must look like tcp://host:${DEFAULT_PORT}/, not "${address}"`);
  }
  const [host, port] = [url.hostname.toLowerCase(), Number(url.port || DEFAULT_PORT)];
  return { host: host.replace(/^\[|\]$/g, ""), port, name: `tcp://${host}:${port}/` };
}
