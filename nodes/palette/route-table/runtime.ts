import { onRouteOf } from "../../engine/run/staging.js";
import { chooseRoutes, explainMisses, matches, nameOf } from "../../engine/run/routing.js";
import { FaultError, type Fault } from "../../model/failure.js";
import { isRecord, type Msg, type Properties } from "../../model/message.js";
import { readSettings } from "../../settings/fields.js";
import { routeTableRules, routeTableSchema, type Route, type RouteTableSettings } from "../../settings/route-table.js";
import { brokenRules } from "../../settings/rules.js";
import { describe } from "../../wires/describe.js";
import { showProblem, type SetUp } from "../context.js";
import { flowHost, syntaxOf } from "../expressions.js";
import { setUpServices } from "./services.js";

const OTHERWISE = { name: "otherwise", retryRule: "" };

/** How a table reads a message: which routes it matches, and if none does, why. */
interface Reading {
  isMatch(route: Route): boolean;
  miss(): Pick<Fault, "routes" | "detail">;
}

function byFilters({ routes }: RouteTableSettings, properties: Properties): Reading {
  return {
    isMatch: (route) => matches(route, properties),
    miss: () => ({ routes: explainMisses(routes, properties) }),
  };
}

function byName({ routes, property }: RouteTableSettings, value: unknown): Reading {
  const name = typeof value === "string" || typeof value === "number" ? String(value) : undefined;
  const why = name === undefined ? `msg.${property} holds no route name` : `msg.${property} is ${JSON.stringify(name)}`;
  return {
    isMatch: (route) => route.name === name,
    miss: () => ({ detail: why, routes: routes.map((route, index) => ({ route: nameOf(route, index), why })) }),
  };
}

/** The properties that routes see. `Party` is the one that the engine has stored, so that a flow cannot forge it. */
function propertiesOf(msg: Msg, party: string | undefined): Properties {
  const properties = isRecord(msg.esb?.properties) ? msg.esb.properties : {};
  if (properties.Party === party) return properties;
  const { Party: _forged, ...rest } = properties;
  return party === undefined ? rest : { ...rest, Party: party };
}

export const setUp: SetUp = (context, node, config) => {
  const { RED, tracker } = context;
  const { settings, problems } = readSettings(routeTableSchema, config);
  if (settings.mode === "services") return setUpServices(context, node, config, settings, problems);
  const { property } = flowHost(RED, node);
  const [problem] = [...problems, ...brokenRules(routeTableRules, settings, syntaxOf(RED, node))];
  if (problem) showProblem(RED, node, problem);
  const { routes } = settings;
  const taken = [
    ...routes.map((route, index) => ({ name: nameOf(route, index), retryRule: route.retryRule })),
    OTHERWISE,
  ];
  const label = describe(node);
  const tested = routes.flatMap(({ filter }) => filter.flat()).map(({ property: name }) => ["esb", "properties", name]);
  tracker.addressing.set(node, { reads: settings.mode === "names" ? [settings.property] : tested });

  node.on("input", (msg, send, done) => {
    const fail = (fault: Fault): void => done(new FaultError(fault));
    if (problem)
      return fail({ reason: "flow-error", description: `The ${label} has a wrong setting. ${problem.message}` });
    const origin = tracker.tokens.originOf(msg);
    if (origin === "ignored") return done();
    const { run, lineage } = origin;
    const properties = propertiesOf(msg, lineage.party);
    const reading =
      settings.mode === "names" ? byName(settings, property(msg, settings.property)) : byFilters(settings, properties);

    let chosen = chooseRoutes(routes, reading.isMatch, lineage.party);
    if (chosen === "no-route" && settings.otherwise) chosen = [routes.length];
    if (chosen === "no-route") {
      const fault: Fault = {
        reason: chosen,
        description: `No route of the ${label} matched.`,
        properties,
        ...reading.miss(),
      };
      if (!run) return fail(fault);
      run.missRoute(onRouteOf(origin, fault));
    } else if (chosen === "unauthorized") {
      const fault: Fault = {
        reason: chosen,
        description: `No matching route of the ${label} takes messages from this party.`,
      };
      if (settings.unauthorized === "discard") run?.discard();
      else if (run) run.recordFault(onRouteOf(origin, fault));
      else return fail(fault);
    } else {
      const outputs: (Msg | null)[] = taken.map(() => null);
      for (const index of chosen) {
        const route = taken[index];
        if (route?.retryRule && run && !run.port.broker.retryRule(route.retryRule)) {
          const description = `Route "${route.name}" of the ${label} names the retry rule "${route.retryRule}", which the broker does not have.`;
          return fail({ reason: "flow-error", description });
        }
        // Each copy gets a token of its own. Node-RED then clones all but the first.
        const copy = (outputs[index] = { ...msg });
        tracker.takeRoute(copy, origin, route);
      }
      send(outputs);
    }
    done();
  });
};
