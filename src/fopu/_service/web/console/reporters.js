import { get, post, query } from "./api.js";
import { button, confirmed, empty, form, h, heading, pill, put, segments, table } from "./dom.js";
import { count, percent, short } from "./format.js";

const ORDERS = {
  reports: "Most reports",
  upheld: "Most upheld",
  dismissed: "Most dismissed",
  muted: "Muted",
};
const RECORDS = {
  reliable: ["Reliable", "good"],
  mixed: ["Mixed", "warn"],
  unreliable: ["Unreliable", "bad"],
  unknown: ["Unproven"],
};

export const record = (each) => (each.muted ? pill("Muted", "bad") : pill(...RECORDS[each.record]));

export function reporters(root, _, { me }) {
  let order = "reports";
  let shown;

  async function load(more) {
    const page = await get("v1/reporters", { order, offset: more ? shown.next : 0 });
    shown = { ...page, reporters: [...(more ? shown.reporters : []), ...page.reporters] };
    draw();
  }

  const name = h("input", {
    "aria-label": "Reporter's name",
    placeholder: "Name or id",
    required: "",
  });
  const lookup = form([name, h("button", "Look up")], async () => {
    const none = (error) => (error.status === 404 ? [] : Promise.reject(error));
    const found = post("v1/reporters/lookup", { name: name.value });
    shown = { reporters: await found.then((account) => [account], none) };
    order = null;
    draw();
  });

  async function mute(each) {
    const consequence =
      "All its reports, past and future, stop counting, and the model unlearns them.";
    if (!each.muted && !(await confirmed(`Mute ${short(each.account)}?`, consequence, "Mute")))
      return;
    const changed = await post("v1/reporters/mute", {
      accounts: [each.account],
      muted: !each.muted,
    });
    Object.assign(each, changed.reporters[0]);
    draw();
  }

  const posts = (account) => `#review?${query({ queue: "reported", reporter: account })}`;
  const columns = [
    ["Account", (each) => h("a", { href: posts(each.account) }, h("code", short(each.account)))],
    ["Record", record],
    ["Reports", (each) => count(each.reports), "number"],
    ["Upheld", (each) => count(each.upheld), "number"],
    ["Dismissed", (each) => count(each.dismissed), "number"],
    ["Over the cap", (each) => count(each.capped), "number"],
    ["Weight", (each) => percent(each.weight, 0), "number"],
    [
      "",
      (each) =>
        button("quiet", each.muted ? "Unmute" : "Mute", () => mute(each), short(each.account)),
      "number",
    ],
  ];

  const draw = () =>
    put(
      root,
      heading(
        "h1",
        "Reporters",
        "Accounts go by salted ids, and no name is stored. Weight is how far the served model counts their reports.",
      ),
      h(
        "div.row",
        segments("Order", ORDERS, order, (chosen) => load(!(order = chosen))),
        h("span.push"),
        me.admin && lookup,
      ),
      shown.reporters.length
        ? h("section.card", table(columns, shown.reporters))
        : order
          ? empty("No accounts", order === "muted" ? "Nobody is muted." : "No report has come yet.")
          : empty("Not found", "No report is stored under that name."),
      shown.next &&
        h(
          "div",
          button("", "Show more", () => load(true)),
        ),
    );

  return { refresh: () => shown || load() };
}
