const assert = require("node:assert/strict");
const { analyse } = require("../../dist/wires/function-code.js");

const FOLLOWABLE = [
  "return msg",
  "for (const x of msg.payload) { await save(x); node.send({ payload: x }); }",
  "msg.payload.forEach((x) => node.send({ payload: x })); return msg",
  "_.each(msg.payload, function (x) { node.send({ payload: x }); });",
  "await Promise.all(msg.payload.map(async (x) => { await save(x); node.send({ payload: x }); }));",
  "const jobs = msg.payload.map(async (x) => { await save(x); node.send({ payload: x }); }); await Promise.all(jobs);",
  "await new Promise((go) => stream.on('data', (payload) => node.send({ payload })).on('end', go));",
  "return load().then((rows) => { rows.forEach((payload) => node.send({ payload })); });",
  "function emit(x) { node.send({ payload: x }); } emit(1); emit(2);",
  "function walk(x) { node.send({ payload: x }); x.children.forEach(walk); } walk(msg.payload);",
  "function twice(action) { action(); action(); } twice(() => node.send(msg));",
  "async function main() { node.send(msg); await save(); node.send(msg); } await main();",
  "stream.on('data', (payload) => node.send({ payload })); stream.on('end', () => node.done());",
  "if (!msg.payload) { node.done(); return; } await save(); node.send(msg); node.done();",
  "if (!msg.payload) return node.done(); await save(); node.send(msg); node.done();",
  "try { await save(); node.send(msg); node.done(); } catch (error) { await undo(); node.send([null, msg]); node.done(); }",
  "let left = list.length; list.forEach(async (x) => { await save(x); node.send(msg); if (--left === 0) node.done(); });",
  "(async () => { for (const x of list) { await save(x); node.send(msg); } node.done(); })();",
  "db.get(key, (error, rows) => rows.forEach((payload) => node.send({ payload })));",
  "if (cached) return msg; db.get(key, () => node.send(msg));",
  "save().then(() => node.send(msg)).catch(() => node.send([null, msg]));",
  "(async () => { try { await save(); node.send(msg); } catch { node.send([null, msg]); } })();",
  "http.get(url, (res) => { res.on('data', add); res.on('end', () => node.send(msg)); }).on('error', () => node.send([null, msg]));",
  "let left = list.length; function one() { if (--left > 0) return; node.done(); } list.forEach((x) => db.get(x, () => { node.send(msg); one(); }));",
  "function next(n) { if (n > 9) { node.done(); return; } db.page(n, () => { node.send(msg); next(n + 1); }); } next(0);",
  "function next(n) { db.page(n, (rows) => { node.send(msg); if (rows.length) next(n + 1); else node.done(); }); } next(0);",
  "stream.on('data', (payload) => node.send({ payload })); await once(stream, 'end');",
  "stream.on('data', (payload) => node.send({ payload })); await new Promise((go) => stream.on('end', go));",
  "Promise.all(list.map((x) => load(x).then(() => node.send(msg)))).then(() => node.done());",
  "load().then(() => node.send(msg)).catch((error) => node.error(error, msg)).finally(() => node.done());",
  "const jobs = []; for (const x of list) jobs.push(load(x).then(() => node.send(msg))); await Promise.all(jobs);",
  "flow.get('n', (error, n) => { flow.set('n', n + 1, () => { node.send(msg); node.done(); }); });",
  "flow.get('n', (error, n) => { if (error) { node.error(error, msg); node.done(); } else flow.set('n', n, () => { node.send(msg); node.done(); }); });",
  "flow.get('n', (error, n) => { if (error) return node.done(); flow.set('n', n, () => { node.send(msg); node.done(); }); });",
  "flow.set('n', 1, (error) => error && node.warn(error)); return msg;",
  "const emit = (payload) => node.send({ payload }); list.filter(Boolean).forEach(emit); return null;",
  "const handlers = { a() { node.send(msg); }, b: () => node.send([null, msg]) }; handlers[msg.topic]();",
  "class Out { put(payload) { node.send({ payload }); } } for (const x of list) new Out().put(x);",
  "await list.reduce((before, x) => before.then(() => load(x)).then(() => node.send(msg)), Promise.resolve());",
  "let chain = Promise.resolve(); for (const x of list) chain = chain.then(() => load(x)).then(() => node.send(msg)); await chain;",
  "for await (const payload of stream) node.send({ payload }); node.done();",
  "for (const x of list) { try { await save(x); node.send(msg); } catch (error) { node.error(error, msg); } } node.done();",
  "async function retry(work) { for (;;) try { return await work(); } catch {} } await retry(async () => { await save(); node.send(msg); });",
  "async function main() { for (const x of list) { await save(x); node.send(msg); } } main().then(() => node.done(), node.done);",
  "async function main() { for (const x of list) { await save(x); node.send(msg); } } return main();",
  "async.eachSeries(list, (x, next) => db.get(x, () => { node.send(msg); next(); }), () => node.done());",
  "this is not JavaScript",
];

const UNFOLLOWABLE = [
  "list.forEach(async (x) => { await save(x); node.send(msg); });",
  "await list.forEach(async (x) => { await save(x); node.send(msg); });",
  "list.map(async (x) => { await save(x); node.send(msg); });",
  "list.forEach(async (x) => { await save(x); node.send(msg); }); node.done();",
  "list.forEach(async (x) => { await save(x); node.send(msg); node.done(); });",
  "list.forEach((x) => save(x).then(() => node.send(msg)));",
  "async function one(x) { await save(x); node.send(msg); } list.forEach(one);",
  "async function one(x) { await save(x); node.send(msg); } list.forEach((x) => one(x));",
  "const { send } = node; for (const x of list) db.get(x, () => send(msg));",
  "const self = node; stream.on('data', () => self['send'](msg)); // node.done()",
  "(async () => { for (const x of list) { await save(x); node.send(msg); } })();",
  "function next(n) { db.page(n, (rows) => { node.send(msg); if (rows.length) next(n + 1); }); } next(0);",
  "db.get(key, () => node.send(msg)); return msg;",
  "db.get(key, () => { node.send(msg); db.get(other, () => node.send(msg)); });",
  "db.get(key, () => { node.send(msg); node.done(); db.get(other, () => node.send(msg)); });",
  "node.done(); await save(); node.send(msg);",
  "list.forEach((x) => db.get(x, (error) => { if (error) return; node.send(msg); node.done(); }));",
  "stream.on('data', (payload) => node.send({ payload })); await save();",
];

describe("A function node's code", () => {
  for (const code of FOLLOWABLE)
    it(`can be followed: ${code}`, () => assert.equal(analyse(code).isUnfollowable, false));
  for (const code of UNFOLLOWABLE)
    it(`cannot be followed: ${code}`, () => assert.equal(analyse(code).isUnfollowable, true));

  it("reads a property only where the code does", () => {
    const reads = (code) => analyse(code).reads.some(([name]) => name === "error");
    const reading = [
      "msg.error?.code",
      "msg['error']",
      "const m = msg; m.error",
      "'error' in msg",
      "const hasFailed = (answer) => answer.error; hasFailed(msg)",
      "function hasFailed({ error }) { return error; } hasFailed(msg)",
      "const copy = RED.util.cloneMessage(msg); copy.error",
      "const copy = { ...msg }; copy.error",
      "msg.hasOwnProperty('error')",
    ];
    const others = ["// msg.error", "'msg.error'", "msg.error = 1", "msg.payload.error", "node.error('no')"];
    assert.deepEqual([...reading, ...others].filter(reads), reading);
  });
});
