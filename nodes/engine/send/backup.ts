import type { Port } from "../port/port.js";

/** What is wrong with the chain of backups that starts at this port. */
export function checkBackup(first: Port): string | undefined {
  const { backupName: backup = "", broker } = first;
  if (backup === "") return undefined;
  const backupOf = ({ backupName = "" }: Port): Port | undefined => broker.port(backupName, ["send"]);
  if (!backupOf(first)) return `backup: this broker has no send port named "${backup}"`;
  const chain = new Set<Port>();
  for (let port = backupOf(first); port && !chain.has(port); port = backupOf(port)) chain.add(port);
  return chain.has(first) ? `backup: the chain through "${backup}" leads back to this port` : undefined;
}
