// The `sftp` source and transport are the folder source and the file transport, for a folder on a server.
import { flag, seconds } from "../../settings/fields.js";
import { connection, needsConnection } from "../connection/settings.js";
import * as file from "../file/settings.js";
import { defineSource, defineTransport } from "../spec.js";

export const source = defineSource({
  name: "sftp",
  schema: { connection, ...file.source.schema, poll: seconds(10, { above: 0, max: 86_400 }) },
  rules: { ...needsConnection, ...file.source.rules },
});

export const transport = defineTransport({
  name: "sftp",
  addressProperties: file.transport.addressProperties,
  schema: { connection, ...file.transport.schema, inPlace: flag() },
  rules: { ...needsConnection, ...file.transport.rules },
});
