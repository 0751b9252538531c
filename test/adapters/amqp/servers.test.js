// What the `amqp` source and transport do with servers that cannot be run here.
const assert = require("node:assert/strict");
const { once } = require("node:events");
const net = require("node:net");
const rhea = require("rhea");
const f = require("../../support/flows.js");
const { startProxy } = require("../../support/proxy.js");
const { describeFlows, payloads, upTo } = require("../../support/suite.js");
const { until } = require("../../support/wait.js");
const { AZURE_HOST, LOOKING_UP_AZURE, connectionTo, startStandIn } = require("./stand-in.js");

const AZURE = `amqp://${AZURE_HOST}`;

function define(red) {
  const opened = [];
  const closing = (server) => opened[opened.push(server) - 1];
  const serve = async (options) => closing(await startStandIn(options));
  afterEach(async () => {
    await red.deploy([]);
    await Promise.all(opened.splice(0).map((server) => server.close()));
    // Node-RED starts each of its own lines with the date.
    assert.doesNotMatch(red.log, /^(?!\d+ \w+ [\d:]+ - ).+/m);
  });

  const receiving = (server, settings, { url, broker } = {}) =>
    red.reset([
      f.broker(broker),
      connectionTo(server, url),
      f.receivePort("in", { source: "amqp", connection: "mq", address: "orders", ...settings }, "seen"),
      f.probe("seen", "ack"),
      f.acknowledge(),
    ]);
  const promote = [{ name: "n", kind: "msg", expression: "n", type: "number" }];
  const sending = (server, settings, { url } = {}) =>
    red.reset([
      f.broker(),
      connectionTo(server, url),
      f.receivePort("in", { promote }, "out"),
      f.sendPort("out", { transport: "amqp", connection: "mq", address: "orders", retryRule: "hourly", ...settings }),
    ]);
  const send = (...bodies) => red.send("in", ...bodies.map((payload) => ({ payload })));
  const settled = (server, count) => until(() => server.settled.length === count && server.settled, "outcomes");
  const bodiesAt = (server) => server.received.map(({ body }) => body);

  describe("the source", () => {
    it("goes on after what it cannot decode or hold, and leaves the latter unanswered", async () => {
      const server = await serve();
      await receiving(server, {}, { broker: { maxMessageSize: 0.01 } });
      const flawed = Buffer.from("005377a109736563726574", "hex");
      const large = { message_id: "large", body: "x".repeat(50_000) };
      const kept = { body: "y".repeat(20_000) };
      const messages = { a: { body: "a" }, b: large, c: { body: "c" }, d: flawed, e: { body: "e" }, f: kept };
      const link = await until(() => server.links.find((each) => each.credit >= 6));
      for (const [tag, message] of Object.entries(messages))
        link.send(message, Buffer.from(tag), message === flawed ? 0 : undefined);

      const accepted = ["a", "c", "d", "e", "f"].map((tag) => [tag, "accepted"]);
      assert.deepEqual((await settled(server, 5)).toSorted(), accepted);
      assert.deepEqual(payloads(await red.seenAtRest("seen", 3)).toSorted(), ["a", "c", "e"]);
      const [tooLarge, undecodable, record] = await red.messages({ state: "suspended" }, 3);
      assert.match(tooLarge.failure.description, /A message of 500\d\d bytes from the address "orders"/);
      assert.match(undecodable.failure.description, /cannot be decoded: it ends in the middle of a value/);
      assert.deepEqual((await red.request("GET", `/esb/broker/messages/${undecodable.id}/body`)).bytes, flawed);
      assert.equal(String((await red.request("GET", `/esb/broker/messages/${record.id}/body`)).bytes), kept.body);
      assert.equal(server.links.length, 1);
      assert.doesNotMatch(red.log, /secret/);
    });

    it("stores a counted redelivery once, and every other message that has the same id", async () => {
      const server = await serve({ product: "classic" });
      await receiving(server);
      await server.send("first", { message_id: "1", body: "order" });
      await server.send("no id", { body: "unnamed" });
      await settled(server, 2);
      server.cut();
      await server.send("again", { message_id: "1", body: "order", delivery_count: 1, first_acquirer: true });
      await server.send("other", { message_id: "1", body: "invoice", delivery_count: 1 });
      await server.send("twin", { message_id: "1", body: "invoice", delivery_count: 1 });
      await server.send("no id again", { body: "unnamed", delivery_count: 1 });
      await settled(server, 6);
      server.cut();
      await server.send("on purpose", { message_id: "1", body: "order", first_acquirer: false });
      await settled(server, 7);
      const expected = ["invoice", "invoice", "order", "order", "unnamed", "unnamed"];
      assert.deepEqual(payloads(await red.seenAtRest("seen", 6)).toSorted(), expected);
    });

    it("takes no redelivery for a duplicate once its sender has sent the same message twice", async () => {
      const server = await serve({ product: "classic" });
      await receiving(server);
      const tick = { message_id: "clock", body: "tick" };
      await server.send("first", tick);
      await server.send("second", tick);
      await settled(server, 2);
      await red.seenAtRest("seen", 2);
      server.cut();
      await server.send("lost with the connection", { ...tick, delivery_count: 1 });
      await settled(server, 3);
      await red.seenAtRest("seen", 3);
    });

    it("stores nothing of a message that the server gives up sending @full", async () => {
      const server = await serve();
      await receiving(server);
      const { session } = await server.link();
      const output = session.output.bind(session);
      session.output = (frame, payload) => {
        if (payload && String(frame.delivery_tag) === "aborted") frame.aborted = true;
        output(frame, payload);
      };
      await server.send("aborted", { body: "half" });
      Object.assign(session.outgoing.deliveries.get_head(), { settled: true, remote_settled: true });
      // These are more than rhea's buffer holds, in which an unsettled message would keep its place.
      for (const n of upTo(2200)) await server.send(String(n), { body: n });
      await settled(server, 2200);
      assert.ok(!payloads(await red.seenAtRest("seen", 2200)).includes("half"));
      assert.equal(server.links.length, 1);
    });

    for (const [product, address] of [
      ["classic", "topic://prices"],
      ["artemis", "prices"],
    ]) {
      it(`keeps one durable subscription to a topic of ${product} through a deploy @full`, async () => {
        const server = await serve({ product });
        for (const count of [1, 2]) {
          await receiving(server, { address: "topic://prices" });
          const { name, source, connection } = await until(
            () => server.links[count - 1].credit > 0 && server.links[count - 1],
          );
          assert.deepEqual([name, connection.container_id], ["esb-in", "esb-in"]);
          const { durable, expiry_policy: expiry, capabilities } = source;
          assert.deepEqual([source.address, durable, expiry, capabilities], [address, 2, "never", ["topic"]]);
        }
        assert.equal(server.closedLinks, 0);
      });
    }

    it("refuses a topic at which the server keeps nothing for it @full", async () => {
      const attach = (link) => !link.set_source({ address: "prices", distribution_mode: "copy" });
      const server = await serve({ attach });
      await receiving(server, { address: "prices" });
      await red.logged(/messages for "prices" would be lost.*Write a topic as topic:\/\/name/);
      await receiving(server, { address: "topic://prices" });
      await red.logged(/would be lost.*Name a queue that subscribes to it/);
      assert.ok(server.links.every((link) => link.credit === 0));
    });

    it("takes nothing from a server that would not wait for the acceptance @full", async () => {
      const server = await serve({ attach: (link) => void (link.local.attach.snd_settle_mode = 1) });
      await receiving(server);
      await red.logged(/would be lost, since the server lets go of each as it sends it/);
      assert.ok(server.links.every((link) => link.credit === 0));
    });

    it("shows why the server has refused its address @full", async () => {
      const error = { condition: "amqp:not-found", description: "The messaging entity could not be found." };
      await receiving(await serve({ attach: (link) => !link.close(error) }));
      await red.logged(
        /Request refused.*the address "orders": amqp:not-found: The messaging entity could not be found/,
      );
    });

    it("logs in to Azure with a key, and knows a message whose lock has expired by its number @full", async () => {
      const server = await serve();
      await receiving(server, { timeout: 15 }, { url: AZURE, broker: { maxMessageSize: 0.01 } });
      const numbered = (number, body, time = 0) => ({
        message_annotations: { "x-opt-sequence-number": number, "x-opt-enqueued-time": new Date(time) },
        body,
      });
      for (const [tag, number] of [7, 7, 8].entries()) await server.send(String(tag), numbered(number, "same"));
      await server.send("from a new queue", numbered(7, "same", 1));
      await server.send("large", numbered(1, "x".repeat(50_000)));
      assert.deepEqual((await settled(server, 5)).at(-1), ["large", "rejected", "com.microsoft:dead-letter"]);
      await red.seenAtRest("seen", 3);
      assert.deepEqual(server.logins[0], { user: "policy", password: "c2VjcmV0+/key=", hostname: AZURE_HOST });
      const { hostname, idle_time_out: idle } = server.links[0].connection;
      assert.deepEqual([hostname, idle], [AZURE_HOST, 10_000]);
    });

    it("notices a server that falls silent in the middle of a frame @full", async () => {
      const server = await serve();
      await receiving(server, { timeout: 2 });
      const { connection } = await until(() => server.links.find((link) => link.credit > 0));
      connection.output = () => {};
      connection.socket.write(Buffer.from("0000100002000000", "hex"));
      connection.socket.write(Buffer.from("005314", "hex"));
      await red.logged(/No answer/);
    });

    it("says so if the server speaks only AMQP 0-9-1 @full", async () => {
      const answer = (socket) =>
        socket
          .on("error", () => {})
          .end(Buffer.from("AMQP\0\0\x09\x01"))
          .resume();
      const server = closing(net.createServer(answer).listen(0, "127.0.0.1"));
      await once(server, "listening");
      await receiving(server.address());
      await red.logged(/Wrong protocol.*enable the plugin rabbitmq_amqp1_0/);
    });
  });

  describe("the transport", () => {
    it("fills an error message's subject from the original's properties, and sends none of them as its own", async () => {
      const server = await serve({ receive: (delivery) => delivery.accept() });
      await red.reset([
        f.broker(),
        connectionTo(server),
        f.receivePort("in", { promote }, "dead"),
        f.deadLetter("dead", {}, "out"),
        f.sendPort("out", { transport: "amqp", connection: "mq", address: "errors", subject: "order {{n}}" }),
      ]);
      red.send("in", { payload: "bad", n: 7 });
      const { subject, application_properties: properties } = await until(() => server.received[0], "the message");
      assert.deepEqual(
        [subject, properties.n, properties["ErrorReport.ErrorType"]],
        ["order 7", undefined, "FailedMessage"],
      );
    });

    it("gives a batch only the properties that all its members have", async () => {
      const server = await serve({ receive: (delivery) => delivery.accept() });
      const port = { transport: "amqp", connection: "mq", address: "orders", batchSize: 2, batchWait: 3600 };
      await red.reset([f.broker(), connectionTo(server), f.sendPort("out", port)]);
      red.send("out", ...["CH", "DE"].map((Country) => ({ payload: 1, esb: { properties: { Country, Site: "a" } } })));
      const { application_properties: properties } = await until(() => server.received[0], "the batch");
      assert.deepEqual([properties.Country, properties.Site], [undefined, "a"]);
    });

    it("counts only accepted as delivered, and retries by the outcome and its condition", async () => {
      const rejecting = (condition) => (delivery) => delivery.reject({ condition, description: "secret words" });
      const answers = {
        accepted: [(delivery) => delivery.accept(), "done"],
        full: [rejecting("amqp:resource-limit-exceeded"), "retrying"],
        forbidden: [rejecting("amqp:unauthorized-access"), "retrying"],
        unexplained: [(delivery) => delivery.update(true, rhea.message.rejected({}).described()), "retrying"],
        invalid: [rejecting("amqp:invalid-field"), "suspended"],
        released: [(delivery) => delivery.release(), "retrying"],
        modified: [(delivery) => delivery.modified({ delivery_failed: true }), "retrying"],
        undeliverable: [(delivery) => delivery.modified({ undeliverable_here: true }), "suspended"],
        "only settled": [(delivery) => delivery.update(true), "retrying"],
      };
      const server = await serve({ receive: (delivery, { body }) => answers[body][0](delivery) });
      await sending(server);
      send(...Object.keys(answers));
      const ended = await red.messagesAtRest({ port: "out", state: "done,retrying,suspended" }, 9);
      const bodyOf = (id) => server.received.find((message) => message.message_id === id).body;
      assert.deepEqual(
        Object.fromEntries(ended.map(({ id, state }) => [bodyOf(id), state])),
        Object.fromEntries(Object.entries(answers).map(([body, [, state]]) => [body, state])),
      );
      const { failure } = await red.api(`messages/${ended.find(({ id }) => bodyOf(id) === "invalid").id}`);
      assert.match(failure.description, /rejected the message for "orders" \(amqp:invalid-field\)/);
      assert.equal(failure.detail, "secret words");
      assert.doesNotMatch(red.log, /secret/);
    });

    const idle = { condition: "amqp:link:detach-forced", description: "Idle timeout: 00:10:00." };
    const closings = {
      link: (link) => link.close(idle),
      session: (link) => link.session.close(),
      connection: (link) => link.connection.close({ condition: "amqp:connection:forced" }),
    };
    for (const [part, close] of Object.entries(closings)) {
      it(`spends no attempt when the server closes an idle ${part}, even as a message sets out @full`, async () => {
        const crosses = () => server.received.length === 2;
        const server = await serve({ receive: (delivery, _, link) => (crosses() ? close(link) : delivery.accept()) });
        await sending(server, { retryRule: "none" });
        close(await until(() => server.links.find((link) => link.credit > 0)));
        await until(() => !server.links[0].connection.socket.readable);
        send("after");
        await red.messages({ port: "out", state: "done" }, 1);
        send("crossing");
        await red.messagesAtRest({ port: "out", state: "done" }, 2);
        assert.deepEqual(bodiesAt(server), ["after", "crossing", "crossing"]);
      });
    }

    it("waits for credit, and uses no more than it has @full", async () => {
      const server = await serve({ credit: 0 });
      await sending(server);
      const link = await server.link();
      send("a", "b", "c");
      await red.messagesAtRest({ port: "out", state: "active" }, 3, { active: 3 });
      link.add_credit(1);
      await red.messagesAtRest({ port: "out", state: "done" }, 1, { active: 2 });
      assert.equal(server.received.length, 1);
      link.add_credit(2);
      await red.messages({ port: "out", state: "done" }, 3);
    });

    it("does not send a message whose time ran out while it waited for credit @full", async () => {
      const server = await serve({ credit: 0 });
      await sending(server, { timeout: 2, retryRule: "none" });
      await server.link();
      send("late");
      await red.messages({ port: "out", state: "suspended" });
      server.links.at(-1).add_credit(10);
      await red.atRest({ watch: () => server.received.length });
      assert.deepEqual(bodiesAt(server), []);
    });

    it("does not send the rest of a message after its attempt has ended @full", async () => {
      const server = await serve();
      const proxy = closing(await startProxy(server.port));
      await sending(proxy, { timeout: 2, retryRule: "none" });
      await server.link();
      proxy.throttle(50_000);
      send(Buffer.alloc(15_000_000));
      await red.messages({ port: "out", state: "suspended" });
      proxy.throttle();
      await until(() => !server.links[0].connection.socket.readable, "the connection to end");
      assert.equal(server.received.length, 0);
    });

    it("sends to a server that gives credit without saying what it has attached @full", async () => {
      const server = await serve({ attach: (link) => !link.add_credit(10) });
      await sending(server, { encoding: "UTF8" });
      send("taken");
      await red.messages({ port: "out", state: "done" });
      assert.deepEqual(bodiesAt(server), ["taken"]);
    });

    it("fails a message that is over the link's limit without sending it @full", async () => {
      const server = await serve({ linkOptions: { max_message_size: 1000 } });
      await sending(server);
      send("x".repeat(1000), "fits");
      const [{ failure }] = await red.messages({ state: "suspended" });
      assert.match(failure.description, /more than the server's limit of 1000/);
      await red.messagesAtRest({ port: "out", state: "done" });
      assert.deepEqual(bodiesAt(server), ["fits"]);
    });

    it("lets a message that cuts the link without a reason spend only its own attempt @full", async () => {
      let isCut = false;
      function receive(delivery, { body }, link) {
        if (body === "fatal") link.connection.close();
        else if (isCut) delivery.accept();
        isCut ||= body === "fatal";
      }
      const server = await serve({ receive });
      await sending(server, { retryRule: "none" });
      send("a", "b", "fatal");
      await red.messagesAtRest({ port: "out", state: "done" }, 2);
      await red.messages({ port: "out", state: "suspended" });
    });

    it("tells Artemis that its address is a queue, and keeps bytes from becoming text there @full", async () => {
      const server = await serve({ product: "artemis" });
      await sending(server, { address: "queue://orders" });
      send(Buffer.from("<?xml version='1.0'?><order/>"));
      const { content_type: type } = await until(() => server.received[0]);
      const { target, snd_settle_mode: settleMode } = server.links[0];
      assert.deepEqual([target.address, target.capabilities, settleMode], ["orders", ["queue"], 0]);
      assert.equal(type, "application/octet-stream");
    });

    it("gives Azure text in a data section, and a session's id @full", async () => {
      const server = await serve();
      await sending(server, { groupId: "customer-{{n}}" }, { url: AZURE });
      red.send("in", { payload: { ä: 1 }, n: 7 }, { payload: "has no customer" });
      const [{ failure }] = await red.messages({ state: "suspended" });
      assert.match(failure.description, /groupId needs the property "n"/);
      const message = await until(() => server.received[0]);
      assert.deepEqual([message.body.typecode, String(message.body.content)], [0x75, '{"ä":1}']);
      assert.deepEqual([message.content_type, message.group_id], ["application/json", "customer-7"]);
      assert.deepEqual(message.message_annotations, { "x-opt-jms-msg-type": 5 });
    });

    it("sends to an exchange of a RabbitMQ that says when it has routed nothing @full", async () => {
      const server = await serve({ product: "rabbit4", receive: (delivery) => delivery.release() });
      await sending(server, { address: "/exchanges/orders/new" });
      send("unrouted");
      const [{ failure }] = await red.messages({ port: "out", state: "retrying" });
      assert.match(failure.description, /Check that "\/exchanges\/orders\/new" leads to a queue/);
    });
  });
}

describeFlows("AMQP with a stand-in server", define, ["SQLite"], { settings: LOOKING_UP_AZURE });
