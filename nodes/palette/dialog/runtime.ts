import type { Dialogs } from "../../engine/dialogs/dialogs.js";
import { FaultError, messageOf } from "../../model/failure.js";
import { dialogRules, dialogSchema, type DialogSettings } from "../../settings/dialog.js";
import { readSettings, SettingError } from "../../settings/fields.js";
import { brokenRules } from "../../settings/rules.js";
import { WHOLE_MESSAGE } from "../../wires/addresses.js";
import { dialogsOf } from "../broker/dialogs.js";
import { brokerOf } from "../broker/runtime.js";
import { arriveAtEnd, showProblem, type SetUp } from "../context.js";

/** @throws SettingError */
function check({ action, contract }: DialogSettings, { contracts }: Dialogs): void {
  if (action === "begin" && !contracts.has(contract)) {
    throw new SettingError("contract", { key: "noSuchContract", values: { name: contract } });
  }
}

export const setUp: SetUp = (context, node, config) => {
  const { settings, problems } = readSettings(dialogSchema, config);
  problems.push(...brokenRules(dialogRules, settings));
  // What is sent meets a flow that cannot be seen from here.
  if (settings.action !== "begin" || settings.related)
    context.tracker.addressing.set(node, { reads: [settings.action === "send" ? WHOLE_MESSAGE : "esb.dialog.handle"] });
  let dialogs: Dialogs;
  try {
    dialogs = dialogsOf(brokerOf(context.RED, config.broker).broker).inUse();
    if (problems[0]) throw problems[0];
    check(settings, dialogs);
  } catch (error) {
    showProblem(context.RED, node, error);
    const description = `The dialog node has a wrong setting. ${messageOf(error)}`;
    node.on("input", (_msg, _send, done) => done(new FaultError({ reason: "flow-error", description })));
    return;
  }

  node.on("input", (msg, send, done) => {
    const origin = arriveAtEnd(context, node, msg);
    if (!origin) return done();
    dialogs.act(settings, msg, origin).then((dialog) => {
      if (dialog && msg.esb?.dialog?.handle !== dialog.handle) msg.esb = { ...msg.esb, dialog };
      send(msg);
      done();
    }, done);
  });
};
