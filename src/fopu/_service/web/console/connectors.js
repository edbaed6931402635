import { get, post } from "./api.js";
import { outcome } from "./card.js";
import { empty, h, heading, onChange, pill, put, table } from "./dom.js";
import { capital, count, moment } from "./format.js";
import { pageOf } from "./posts.js";

const TONES = { following: "good", backfilling: "", failing: "bad", silent: "warn" };
const MODES = {
  watch: "It only watches.",
  verdicts: "It carries out your verdicts.",
  flag: "It carries out your verdicts, and flags posts.",
  remove: "It carries out your verdicts, and flags and removes posts.",
};
const COUNTS = {
  post: "Posts",
  report: "Reports",
  verdict: "Verdicts",
  delete: "Erased",
  flag: "Auto-flagged",
  removal: "Auto-removed",
};
const UNITS = { day: 86400, hour: 3600, minute: 60 };

export function connectors(root, signal) {
  const [list, acts] = [h("div.stack"), h("div")];
  // A card is kept and filled again, so that its button does not lose the focus.
  const cards = new Map();
  const none = empty(
    "No connector has run",
    "Start one beside the service: fopu connect discourse URL, or fopu connect matrix URL.",
  );

  function show(found) {
    if (signal.aborted) return;
    const shown = found.connectors.map((each) => {
      if (!cards.has(each.name)) cards.set(each.name, card(each.name, forget));
      return cards.get(each.name)(each);
    });
    if (shown.length === 0) shown.push(none);
    const same = shown.length === list.children.length && shown.every((it) => it.isConnected);
    if (!same) put(list, shown);
  }

  const forget = async (name) => show(await post("v1/connectors/forget", { name }));

  const lead = "Each reads one platform. One that was stopped catches up when it starts again.";
  put(root, heading("h1", "Connectors", lead), list, acts);
  const showOrders = onChange(({ orders }) => put(acts, orders.length > 0 && carriedOut(orders)));
  return {
    refresh: () =>
      Promise.all([get("v1/connectors").then(show), get("v1/orders").then(showOrders)]),
  };
}

function carriedOut(orders) {
  const columns = [
    ["When", (each) => h("span.soft", moment(each.created))],
    ["Who", (each) => each.actor],
    ["Verdict", (each) => h("a", { href: pageOf(each.id) }, capital(each.deed))],
    ["By", (each) => each.carrier],
    ["Result", outcome, "wrap"],
  ];
  const lead =
    "The latest, newest first. To try one again, open its post, withdraw the verdict and give it anew.";
  return h(
    "section.card.stack",
    heading("h2", "Verdicts on the platform", lead),
    table(columns, orders),
  );
}

/** Gives a function that fills the card and returns it. */
function card(name, forget) {
  const [state, body] = [h("span"), h("div.stack")];
  const onclick = () => forget(name);
  const button = h("button.quiet.push", { onclick, "aria-label": `Forget ${name}` }, "Forget");
  const section = h(
    "section.card.stack.connector",
    h("div.row", h("h2", name), state, button),
    body,
  );
  return (health) => {
    const { platform, mode, problem, lag_seconds: lag, counts, heard } = health;
    button.hidden = health.state !== "silent";
    put(state, pill(capital(health.state), TONES[health.state]));
    const figure = (title, value) => h("div", h("dt.small.soft", title), h("dd", value));
    put(
      body,
      h("p.soft", `${capital(platform)}. ${MODES[mode]} Last heard ${moment(heard)}.`),
      problem && h("p.refused", problem),
      h(
        "dl",
        figure("Behind by", lag === null ? "–" : duration(lag)),
        Object.entries(COUNTS).map(([key, title]) => figure(title, count(counts[key]))),
      ),
      counts.refusal > 0 &&
        h("p.small.soft", `Actions that were refused: ${count(counts.refusal)}. Its log says why.`),
    );
    return section;
  };
}

function duration(seconds) {
  const [unit, size] = Object.entries(UNITS).find(([, it]) => seconds >= 2 * it) ?? ["second", 1];
  const style = { style: "unit", unit, unitDisplay: "short" };
  return Math.round(seconds / size).toLocaleString("en", style);
}
