const assert = require("node:assert/strict");
const { AUTO_CREATED_LOCAL, chooseRoute } = require("../../dist/engine/dialogs/routing/routes.js");

const route = (name, service, brokerInstance, address = `tcp://${name}:1/`, more) => ({
  name,
  service,
  brokerInstance,
  address,
  mirrorAddress: "",
  ...more,
});
const ask = (routes, question) =>
  chooseRoute(routes, {
    scope: "outgoing",
    service: "S",
    ownInstance: "me",
    hasService: false,
    forwarding: false,
    now: 10,
    pick: 0,
    ...question,
  });

describe("Choosing a service route", () => {
  const [exact, named, other, any] = [
    route("exact", "S", "one"),
    route("named", "S", ""),
    route("other", "S", "two"),
    route("any", "", ""),
  ];

  it("matches the instance, then the service, then any instance, then anything", () => {
    assert.equal(ask([any, other, named, exact], { instance: "one" }).route, "exact");
    assert.equal(ask([any, other, named], { instance: "one" }).route, "named");
    assert.equal(ask([any, other, named]).route, "named");
    assert.equal(ask([any, other]).route, "other");
    assert.equal(ask([any, other], { instance: "one" }).route, "any");
  });

  it("picks among instances, not among routes, and names the one that it picked", () => {
    const picked = [0, 1, 2, 3].map((pick) => ask([exact, exact, exact, other], { pick }).instance);
    assert.deepEqual(picked, ["one", "two", "one", "two"]);
  });

  it("needs no route for a service here when the dialog names this instance", () => {
    assert.equal(ask([], { hasService: true, instance: "me" }).outcome, "local");
    assert.equal(ask([], { hasService: true }).outcome, "delayed");
  });

  it("does not take a service here for that of another instance", () => {
    assert.equal(ask([AUTO_CREATED_LOCAL, any], { hasService: true, instance: "one" }).route, "any");
  });

  it("stops at the first step that matches, even if it then has nothing to choose", () => {
    assert.equal(ask([route("here", "S", "", "LOCAL"), any]).outcome, "delayed");
  });

  it("prefers a mirror, then LOCAL, then an address, then TRANSPORT", () => {
    const routes = [
      route("mirrored", "", "", undefined, { mirrorAddress: "tcp://b:1/" }),
      AUTO_CREATED_LOCAL,
      any,
      route("t", "", "", "TRANSPORT"),
    ];
    const question = { service: "tcp://far:4022/Orders", hasService: true };
    const choices = routes.map((_, from) => ask(routes.slice(from).toReversed(), question));
    assert.deepEqual(
      choices.map((choice) => choice.route),
      ["mirrored", "AutoCreatedLocal", "any", "t"],
    );
    assert.equal(choices[3].address, "tcp://far:4022/");
    assert.equal(ask(routes.slice(3), { ...question, scope: "incoming", forwarding: true }).outcome, "dropped");
  });

  it("tells upper case from lower, and ignores a route past its lifetime", () => {
    assert.equal(ask([named], { service: "s" }).outcome, "delayed");
    assert.deepEqual(
      [11, 10].map((expiresAt) => ask([{ ...named, expiresAt }, any]).route),
      ["named", "any"],
    );
  });

  it("forwards only with forwarding on", () => {
    const outcomes = [true, false].map((forwarding) => ask([named], { scope: "incoming", forwarding }).outcome);
    assert.deepEqual(outcomes, ["network", "dropped"]);
  });
});
