// Reads what `strace` wrote with STRACE_OPTIONS, in the order in which it happened across all threads.

/** `-y` names the file or socket behind each descriptor. */
const STRACE_OPTIONS = [
  "-f",
  "--seccomp-bpf",
  "-y",
  "-s",
  "70000",
  "-e",
  "trace=write,writev,pwrite64,fsync,fdatasync",
];

const UUID = /[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}/;
const RECEIPT = new RegExp(String.raw`\\"id\\":\\"(${UUID.source})\\",\\"status\\":\\"stored`, "g");

/** The calls, each with the numbers of the lines on which it `began` and `ended`. */
function callsIn(trace) {
  const calls = [];
  const unfinished = new Map();
  trace.split("\n").forEach((line, at) => {
    const [, thread, name, target] = /^(\d+) +(?:(\w+)\(\d+<([^>]*)>|<\.\.\. \w+ resumed>)/.exec(line) ?? [];
    if (name) unfinished.set(thread, calls[calls.push({ name, target, text: line, began: at }) - 1]);
    const result = /\) += (-?\d+)[^"]*$/.exec(line.slice(-200));
    if (!result || !unfinished.has(thread)) return;
    Object.assign(unfinished.get(thread), { ended: at, succeeded: Number(result[1]) >= 0 });
    unfinished.delete(thread);
  });
  return calls;
}

/**
 * Each receipt that was written to a socket, with its `id` and the `sync` that covers it, if one does. That is a sync
 * of SQLite's log which began after the page with that id had been written there, and which succeeded before the
 * receipt's write began.
 */
function receiptsIn(trace) {
  const receipts = [];
  const syncOf = new Map();
  let unsynced = new Set();
  let lastWriteEnded = 0;
  for (const call of callsIn(trace)) {
    const { name, target, text, began, ended = Infinity, succeeded } = call;
    if (target.startsWith("socket:")) {
      for (const [, id] of text.matchAll(RECEIPT)) {
        receipts.push({ id, sync: syncOf.get(id)?.ended < began ? syncOf.get(id) : undefined });
      }
    } else if (target.endsWith("-wal") && name.includes("write")) {
      for (const [id] of text.matchAll(new RegExp(UUID, "g"))) if (!syncOf.has(id)) unsynced.add(id);
      lastWriteEnded = ended;
    } else if (target.endsWith("-wal") && succeeded && lastWriteEnded < began) {
      for (const id of unsynced) syncOf.set(id, call);
      unsynced = new Set();
    }
  }
  return receipts;
}

module.exports = { STRACE_OPTIONS, receiptsIn };
