import { recordList } from "../../../editor/controls/lists.js";
import { typedValue } from "../../../editor/controls/typed.js";
import { sourceRows, type RowsFor } from "../../../editor/map-rows.js";
import { functionList } from "./script/editor.js";
import { parameterSchema, type kind } from "./settings.js";

export const rows: RowsFor<typeof kind> = {
  ...sourceRows,
  functions: { section: "functions", wide: true, control: functionList },
  parameters: {
    section: "parameters",
    wide: true,
    control: recordList(parameterSchema, { name: undefined, value: typedValue("type", parameterSchema.type) }),
  },
};
