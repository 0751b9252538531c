// The tray in which a body is corrected and sent again as a linked copy.
import type { CodeEditor } from "../../editor/red.js";
import { messageOf } from "../../model/failure.js";
import type { Content } from "../answers.js";
import { unfitNote } from "./body.js";
import { h, patch } from "./dom.js";
import { say } from "./format.js";
import { note, options, targetsAmong } from "./parts.js";
import { hexPairs, prettyJson } from "./pretty.js";
import { red } from "./red.js";
import type { Session } from "./session.js";

/** Text is edited as it is stored, since laying it out would change it and the line numbers in its errors. */
function editable({ kind, format, text }: Content): string {
  if (format === "hex") return hexPairs(text);
  return kind === "value" ? prettyJson(text) : text;
}

/** In a table or a fixed-width file every character counts, so the editor shows them all and types none of its own. */
const VERBATIM = {
  wordWrap: "off",
  renderWhitespace: "all",
  insertSpaces: false,
  detectIndentation: false,
  useTabStops: false,
  trimAutoWhitespace: false,
  autoIndent: "none",
  autoClosingBrackets: "never",
  autoClosingQuotes: "never",
  autoSurround: "never",
  enableBasicAutocompletion: false,
  unicodeHighlight: { ambiguousCharacters: false },
  // The same for Ace, which Node-RED may be set to use.
  options: { showInvisibles: true, useSoftTabs: false, behavioursEnabled: false, enableAutoIndent: false },
};

function createEditor(content: Content): CodeEditor {
  return red.editor.createEditor({
    id: "esb-resubmit-text",
    mode: `ace/mode/${content.format === "hex" ? "text" : content.format}`,
    value: editable(content),
    focus: false,
    wordWrap: "on",
    formatOnPaste: false,
    minimap: { enabled: false },
    // A pending inline suggestion makes Monaco throw when the tray closes.
    inlineSuggest: { enabled: false },
    // Monaco would offer to remove U+2028 from the text.
    unusualLineTerminators: "off",
    ...(content.format === "text" && VERBATIM),
  });
}

export function editAndResubmit(
  { client, overview }: Session,
  id: string,
  ownPort: string | undefined,
  content: Content,
  resubmitted: (copy: string) => void,
): void {
  // Node-RED 5 leaves the sidebar usable beside an open tray.
  if (document.querySelector(".red-ui-tray")) return;
  const others = targetsAmong(overview.ports).filter(([name]) => name !== ownPort);
  const first = ownPort === undefined ? say("action.choosePort") : say("resubmit.samePort", { name: ownPort });
  const choices = options([["", first], ...others]);
  const port = h("select", { id: "esb-resubmit-port" }, choices) as HTMLSelectElement;
  const file = h("input", { id: "esb-resubmit-file", type: "file" }) as HTMLInputElement;
  const problem = h("div");
  const box = h("div.node-text-editor", { id: "esb-resubmit-text" });
  const form = h(
    "div.esb-resubmit",
    {},
    h("div.form-row", {}, h("label", { for: port.id }, say("resubmit.port")), port),
    h("div.form-row", {}, h("label", { for: file.id }, say("resubmit.file")), file),
    problem,
    unfitNote(content),
    content.cut ? note("hint", say("resubmit.tooLarge")) : box,
    h("div.form-tips", {}, say("resubmit.tip")),
  );
  file.onchange = () => void (box.hidden = Boolean(file.files?.length));
  const opener = document.activeElement as HTMLElement | null;
  let editor: CodeEditor | undefined;
  let untouched: string | undefined;
  let sending = false;
  let copy: string | undefined;

  function send(): Promise<{ id: string }> {
    const path = `messages/${encodeURIComponent(id)}/resubmit`;
    const [chosen] = file.files ?? [];
    if (chosen) return client.upload(path, { to: port.value }, chosen);
    const text = editor?.getValue();
    return client.post(path, { to: port.value, text: text === untouched ? undefined : text });
  }

  async function submit(): Promise<void> {
    if (sending) return;
    sending = true;
    try {
      copy = (await send()).id;
      red.tray.close();
    } catch (error) {
      patch(problem, note("problem", messageOf(error)));
      sending = false;
    }
  }

  red.tray.show({
    title: say("resubmit.title"),
    width: 700,
    // Node-RED's shortcuts for a tray find its buttons by these ids.
    buttons: [
      { id: "node-dialog-cancel", text: say("action.cancel"), click: () => sending || red.tray.close() },
      { id: "node-dialog-ok", text: say("resubmit.submit"), class: "primary", click: submit },
    ],
    open(tray) {
      tray.find(".red-ui-tray-body").append(form);
      editor = content.cut ? undefined : createEditor(content);
      untouched = editor?.getValue();
    },
    resize: () => editor?.resize(),
    show: () => editor?.resize(),
    close() {
      editor?.destroy();
      // Node-RED moves the focus to the canvas once this returns.
      setTimeout(() => (copy === undefined ? opener?.focus() : resubmitted(copy)));
    },
  });
}
