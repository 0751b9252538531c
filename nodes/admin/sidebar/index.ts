import { say } from "./format.js";
import { red } from "./red.js";
import { Sidebar } from "./sidebar.js";

const TAB = "esb";
const ACTION = "esb:show-service-bus-tab";

const sidebar = new Sidebar();
const name = say("name");
red.sidebar.addTab({
  id: TAB,
  label: say("label"),
  name,
  iconClass: "fa fa-exchange",
  content: sidebar.element,
  action: ACTION,
});

function show(): void {
  red.sidebar.show(TAB);
  sidebar.arrive('[aria-selected="true"]');
}
red.actions.add(ACTION, show, { label: say("show") });

red.events.on("registry:node-type-removed", (type: unknown) => {
  if (type !== "esb-broker" || !sidebar.element.isConnected) return;
  red.sidebar.removeTab(TAB);
  red.actions.remove(ACTION);
});
