import { Service } from "../../engine/dialogs/service.js";
import { FaultError, type Fault } from "../../model/failure.js";
import type { SourceRuntime } from "../runtime.js";
import type { source } from "./settings.js";

const NO_INPUT: Fault = {
  reason: "flow-error",
  description: "A service takes no input. Send to it with a dialog node, or a send port whose transport is a service.",
  final: true,
};

/** Nothing is started, because a dialog writes to the service's queue in the same commit as its own state. */
export const runtime: SourceRuntime<typeof source> = {
  makePort: ({ dialogs, settings, host, secondOutput }) => new Service(dialogs(), settings, host, secondOutput()),
  handleInput: () => (_msg, _send, done) => done(new FaultError(NO_INPUT)),
};
