import type { RowsFor } from "../../editor/adapter-rows.js";
import { suggesting } from "../../editor/controls/inputs.js";
import { listOf } from "../../editor/controls/lists.js";
import { brokerNames, nameOf, nodesOf } from "../../editor/flow.js";
import { source, type transport } from "./settings.js";

/** The names of the services in the editor's flows, for the rows that suggest one. */
export function serviceNames(): string[] {
  const services = nodesOf(["esb-receive-port"]).filter((port) => port.source === source.name);
  return services.map(nameOf);
}

export const sourceRows: RowsFor<typeof source> = {
  contracts: { control: listOf(suggesting((node) => ["DEFAULT", ...brokerNames(node, "contracts")])) },
};

export const transportRows: RowsFor<typeof transport> = {
  toService: { control: suggesting(serviceNames) },
};
