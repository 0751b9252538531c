// A broker refuses to change its store while that would leave messages behind. This shows that, and lets the user allow it.
import type { Control } from "./controls/control.js";
import { add, textOf } from "./dom.js";
import type { EditorNode, Notification } from "./red.js";
import { t } from "./i18n.js";
import { FORMER_STORE_TOPIC, type FormerStore } from "../model/stores.js";

/** The store that each broker node, by its id, refuses to leave. */
const formerStores = new Map<string, FormerStore>();
const notifications = new Map<string, Notification>();

export const hasFormerStore = ({ id }: EditorNode): boolean => formerStores.has(id);

function explanationOf({ label, unfinished }: FormerStore): string {
  if (unfinished === undefined) return t("broker.leaveStore.unread", { store: label });
  return t("broker.leaveStore.holds", { store: label, n: unfinished });
}

function notify(id: string, former: FormerStore): void {
  const close = () => notifications.get(id)?.close();
  const open = () => {
    close();
    if (RED.nodes.node(id)) RED.editor.editConfig("", "esb-broker", id);
  };
  const buttons = [
    { text: t("broker.leaveStore.later"), click: close },
    { text: t("broker.leaveStore.open"), class: "primary", click: open },
  ];
  const content = $("<p>").text(explanationOf(former)).css("overflow-wrap", "anywhere");
  notifications.set(id, RED.notify(content, { type: "warning", fixed: true, buttons }));
}

export function watchFormerStores(): void {
  RED.comms.subscribe<FormerStore | null>(`${FORMER_STORE_TOPIC}+`, (topic, former) => {
    const id = topic.slice(FORMER_STORE_TOPIC.length);
    const isNews = formerStores.get(id)?.code !== former?.code;
    if (former) formerStores.set(id, former);
    else formerStores.delete(id);
    if (!isNews) return;
    notifications.get(id)?.close();
    if (former) notify(id, former);
  });
}

/** Ticking the box sets the code that the runtime asks for. */
export const leaveStoreBox: Control = ({ parent, id, value, dialog }) => {
  const former = formerStores.get(dialog.node.id);
  if (!former) return { read: () => value };
  const body = add(parent, "div", "esb-former-store");
  add(body, "p", "", explanationOf(former));
  add(body, "p", "", t("broker.leaveStore.advice"));
  const label = add(body, "label", "esb-check");
  const input = add(label, "input").attr({ type: "checkbox", id });
  add(label, "span", "", t("broker.leaveStore.confirm"));
  input.prop("checked", textOf(value) === former.code);
  return { read: () => (input.prop("checked") ? former.code : "") };
};
