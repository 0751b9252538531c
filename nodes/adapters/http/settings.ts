import { expanded, list, record, required, text, verbatim, type Settings } from "../../settings/fields.js";
import { outputEncoding } from "../../settings/output-encoding.js";
import { ownProblems } from "../../settings/problems.js";
import { requiredIf } from "../../settings/rules.js";
import { hasVariable } from "../../settings/variables.js";
import { defineTransport } from "../spec.js";

export const headerSchema = { name: required(expanded(text())), value: expanded(text()) };
export type Header = Settings<typeof headerSchema>;

export const problems = ownProblems({
  notHttp: "must be an address that starts with http:// or https://",
  notHttpTemplate: "must be an address that starts with http:// or https://, with {{name}} only in its path or query",
  tokenWithUser: "cannot be used together with a user and password",
});

export const transport = defineTransport({
  name: "http",
  schema: {
    url: expanded(text()),
    method: text("POST"),
    headers: list(record(headerSchema)),
    tls: text(),
    encoding: outputEncoding,
  },
  credentials: {
    user: { type: "text" },
    password: { type: "password" },
    token: { type: "password", field: expanded(verbatim()) },
  },
  rules: {
    url: [
      ({ url }) => {
        if (/^https?:\/\/[^/]/i.test(url)) return undefined;
        // The editor cannot know how such a URL will start. The runtime sees it with its variables put in.
        if (hasVariable(url)) return undefined;
        return requiredIf(url === "") || (url.includes("{{") ? problems.notHttpTemplate : problems.notHttp);
      },
    ],
    token: [({ token, user, password }) => Boolean(token && (user || password)) && problems.tokenWithUser],
  },
});
