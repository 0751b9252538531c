// The dialog's list of `functions`. It gains an entry for each function that the map needs, with the map's own text.
import { request } from "../../../../editor/api.js";
import { same, type Control } from "../../../../editor/controls/control.js";
import { listOf, recordOf } from "../../../../editor/controls/lists.js";
import { add, textOf } from "../../../../editor/dom.js";
import { t } from "../../../../editor/i18n.js";
import { showError, type PreviewError } from "../../../../editor/sample.js";
import { messageOf } from "../../../../model/failure.js";
import { isRecord } from "../../../../model/message.js";
import { functionSchema, type MapFunction, type NeededFunction } from "../settings.js";

interface Answer {
  needed?: NeededFunction[];
  error?: PreviewError;
}

const TYPING_PAUSE_MS = 400;

function entryOf(raw: unknown): MapFunction {
  const { name, code } = isRecord(raw) ? raw : {};
  return { name: textOf(name).trim(), code: textOf(code).trim() };
}

const isFor = ({ name }: MapFunction, needed: NeededFunction): boolean => needed.names.includes(name);

/** A name and its code, with the map's text of the function between them. */
const entryControl =
  (neededNow: () => NeededFunction[]): Control =>
  (slot) => {
    const codeArea: Control = ({ parent, id, value }) => {
      const area = add(parent, "textarea").attr({ id, rows: 3, spellcheck: "false" }).val(textOf(value));
      return { read: () => area.val() };
    };
    const record = recordOf(functionSchema, { name: undefined, code: codeArea })(slot);
    const area = slot.parent.find("textarea");
    const original = add(slot.parent, "pre", "esb-original").insertBefore(slot.parent.find('[data-part="code"]'));
    original.attr({ tabindex: 0, role: "note", "aria-label": t(`${slot.i18nKey}.original`) });
    return {
      read: record.read,
      refresh() {
        const needed = neededNow().find((one) => isFor(entryOf(record.read()), one));
        const text = needed ? needed.source || t(`${slot.i18nKey}.notInMap`) : "";
        if (original.text() !== text) original.text(text);
        area.attr("placeholder", `(${needed?.parameters.join(", ") ?? "text"}) => …`);
      },
    };
  };

export const functionList: Control = (slot) => {
  const box = add(slot.parent, "div", "esb-stack");
  const notice = add(box, "div", "esb-result").attr("aria-live", "polite");
  let needed: NeededFunction[] = [];
  /** The names of the entries that were added here. They are saved only once they have code. */
  const offered = new Set<string>();
  const newEntry = () => ({ name: "", code: "" });
  const list = listOf(
    entryControl(() => needed),
    { newEntry },
  )({ ...slot, parent: box });
  const all = (): unknown[] => [list.read()].flat();
  let asked: unknown;
  let timer: number | undefined;

  function show(answer: Answer): void {
    needed = answer.needed ?? [];
    notice.empty();
    if (answer.error) showError(notice, answer.error);
    // What was offered for another map goes, unless it has been filled in.
    const isStale = (entry: MapFunction) =>
      offered.has(entry.name) && entry.code === "" && !needed.some((one) => isFor(entry, one));
    list.remove?.((raw) => isStale(entryOf(raw)));
    for (const one of needed) {
      const [name = ""] = one.names;
      if (all().some((raw) => isFor(entryOf(raw), one))) continue;
      offered.add(name);
      list.add?.({ name, code: "" });
    }
    box.trigger("change");
  }

  async function ask(settings: unknown): Promise<void> {
    const answer = await request<Answer>("POST", "preview/functions", { settings }).catch((error: unknown) => ({
      error: { description: messageOf(error) },
    }));
    if (settings === asked) show(answer);
  }

  function forget(): void {
    window.clearTimeout(timer);
    asked = undefined;
  }

  return {
    read: () => all().filter((raw) => entryOf(raw).code !== "" || !offered.has(entryOf(raw).name)),
    refresh(node) {
      list.refresh?.(node);
      const { kind, file, source } = node;
      const map = kind === "xslt" && (file || source) ? { file, source } : undefined;
      if (same(map, asked)) return;
      forget();
      asked = map;
      timer = window.setTimeout(() => (map ? void ask(map) : show({})), TYPING_PAUSE_MS);
    },
    problem() {
      const written = all()
        .map(entryOf)
        .filter(({ code }) => code !== "");
      const missing = needed.filter((one) => !written.some((entry) => isFor(entry, one)));
      const names = missing.map((one) => one.names[0]).join(", ");
      return names === "" ? undefined : t(`${slot.i18nKey}.missing`, { names });
    },
    close: forget,
  };
};
