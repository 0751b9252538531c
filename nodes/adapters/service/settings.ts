// A receive port with this source is a service, which dialogs send to. The transport sends to such a service.
import { list, required, serviceName, text } from "../../settings/fields.js";
import { requiredIf } from "../../settings/rules.js";
import { defineSource, defineTransport } from "../spec.js";

export const source = defineSource({
  name: "service",
  schema: { contracts: list(required(text()), ["DEFAULT"]) },
  // A message keeps the properties that it had at the far broker.
  mayPromote: () => true,
  outputs: ["messages", "system"],
});

export const transport = defineTransport({
  name: "service",
  schema: { toService: serviceName() },
  keepsOrder: true,
  rules: { toService: [({ toService }) => requiredIf(toService === "")] },
});
