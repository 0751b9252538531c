import type { FailureGroup } from "../answers.js";
import { resume, terminate } from "./actions.js";
import { h, type Child } from "./dom.js";
import { number, say, wordFor } from "./format.js";
import { MessageList } from "./list.js";
import { button, empty, icon, link, section } from "./parts.js";
import type { Screen, Session } from "./session.js";

type Stuck = "suspended" | "failed";

export class Failures implements Screen {
  private groups?: FailureGroup[];

  constructor(private readonly session: Session) {}

  async load(): Promise<void> {
    const groups = await this.session.client.get<FailureGroup[]>("failures");
    // Not by size, or a row could move from under the pointer.
    this.groups = groups.sort((a, b) => a.port.localeCompare(b.port) || a.reason.localeCompare(b.reason));
  }

  draw(): Child {
    if (this.groups?.length === 0) return empty("failures");
    return [this.section("suspended"), this.section("failed")];
  }

  private section(state: Stuck): Child {
    const groups = this.groups?.filter((group) => group[state] > 0) ?? [];
    return (
      groups.length > 0 &&
      section(
        state,
        h(
          "ul.esb-items",
          {},
          groups.map((group) => this.row(group, state)),
        ),
      )
    );
  }

  private row(group: FailureGroup, state: Stuck): HTMLElement {
    const { session } = this;
    const { port, kind, reason } = group;
    const where = { port, kind, reason, state };
    const title = `${port} · ${wordFor("reason", reason)}`;
    const all = { where: { ...where, changedBy: group.countedAt }, count: group[state] };
    const disabled = session.busy;
    return h(
      "li.esb-item",
      { "data-key": `${kind} ${port} ${reason}`, "aria-label": title },
      h(
        "div.esb-line",
        {},
        h(
          "strong.esb-grow",
          {},
          link([title, " ", icon("angle-right")], () => session.open(new MessageList(session, where, title))),
        ),
        h("span.esb-state", { "data-tone": state }, number(all.count)),
      ),
      h("p.esb-description", {}, group.descriptions[state]),
      session.overview.mayWrite &&
        h(
          "div.esb-buttons",
          {},
          button(say("action.resumeAll"), () => resume(session, all), { disabled }),
          button(say("action.terminateAll"), () => terminate(session, all), { disabled }),
        ),
    );
  }
}
