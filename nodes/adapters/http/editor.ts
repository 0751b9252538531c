import type { RowsFor } from "../../editor/adapter-rows.js";
import { picker } from "../../editor/controls/inputs.js";
import { recordList } from "../../editor/controls/lists.js";
import { outputEncodingRow } from "../../editor/output-encoding-row.js";
import { asOptions } from "../../editor/port-rows.js";
import { headerSchema, type transport } from "./settings.js";

export const transportRows: RowsFor<typeof transport> = {
  url: {},
  method: { section: "request", control: picker(() => asOptions(["POST", "PUT", "PATCH", "DELETE", "GET"])) },
  headers: { section: "request", wide: true, control: recordList(headerSchema, { name: undefined, value: undefined }) },
  user: { section: "credentials" },
  password: { section: "credentials" },
  token: { section: "credentials" },
  tls: { section: "credentials", config: "tls-config" },
  encoding: { ...outputEncodingRow, section: "text" },
};
