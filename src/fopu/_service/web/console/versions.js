import { get, post, request } from "./api.js";
import { confirmed, h, heading, pill, put } from "./dom.js";
import { count, moment, percent } from "./format.js";

const ORIGINS = {
  blank: () => "Blank start",
  imported: () => "Imported",
  learned: () => "Learned",
  rollback: (parent) => `Rollback to ${parent}`,
  rebuilt: () => "Rebuilt",
};
const FIGURES = { flag_rate: "Flagged", precision: "Precision", recall: "Recall" };

export function versions(root, signal) {
  let shown;

  function show(models) {
    if (signal.aborted || JSON.stringify(models) === shown) return;
    shown = JSON.stringify(models);
    const columns = h(
      "tr",
      ["Version", "State", "Made", "Origin"].map((title) => h("th", title)),
      ["Posts", ...Object.values(FIGURES)].map((title) => h("th.number", title)),
      h("td"),
    );
    const rebuilding = h(
      "button",
      { onclick: rebuild, disabled: models.rebuilding },
      models.rebuilding ? "Rebuilding…" : "Rebuild",
    );
    const rows = models.versions.map((version) => row(version, models));
    put(
      root,
      heading(
        "h1",
        "Versions",
        "A version never changes. The newest that passes the guard is served, unless you pin one.",
        rebuilding,
      ),
      h("section.card.scroll", h("table.versions", h("thead", columns), h("tbody", rows))),
      h(
        "p.small.soft",
        "The figures are each version's own estimates, as 95% ranges. Older versions are thinned out to one an hour, then one a day.",
      ),
    );
  }

  const change = async (path) => show(await post(`v1/models/${path}`));

  async function rebuild() {
    const consequence =
      "The model is trained again from the posts that remain. What it learned from deleted and expired posts is dropped.";
    if (await confirmed("Rebuild the model?", consequence, "Rebuild")) await change("rebuild");
  }

  async function rollBack(number) {
    const consequence =
      "A copy of it is served at once and learning goes on from there, without what was learned since.";
    if (await confirmed(`Roll back to version ${number}?`, consequence, "Roll back"))
      await change(`${number}/rollback`);
  }

  function row({ number, created, origin, parent, held, summary }, models) {
    const served = number === models.served;
    const pinned = served && models.pinned;
    const action = (text, onclick) =>
      h("button.quiet", { onclick, "aria-label": `${text}, version ${number}` }, text);
    return [
      h(
        "tr",
        h("th", { scope: "row" }, number),
        h(
          "td",
          served && pill(pinned ? "Served, pinned" : "Served", "good"),
          " ",
          held && pill("Held", "warn"),
        ),
        h("td.soft", moment(created)),
        h("td", ORIGINS[origin](parent)),
        h("td.number", count(summary.rows)),
        Object.keys(FIGURES).map((name) =>
          h("td.number", figure(summary, name)),
        ),
        h(
          "td",
          h(
            "div.row",
            pinned
              ? action("Unpin", () => change("unpin"))
              : action("Pin", () => change(`${number}/pin`)),
            action("Roll back", () => rollBack(number)),
            action("Download", () => download(number)),
          ),
        ),
      ),
      held && h("tr.reason", h("td"), h("td", { colspan: 8 }, held)),
    ];
  }

  return { refresh: async () => show(await get("v1/models")) };
}

/** A range where there is one: versions that an older release made have a single figure. */
function figure(summary, name) {
  const digits = name === "flag_rate" ? 1 : 0;
  const ends = summary.ranges?.[name] ?? [summary[name]];
  return ends.map((share) => percent(share, digits)).join(" to ");
}

async function download(number) {
  const file = await (await request("GET", `v1/models/${number}/file`)).blob();
  const href = URL.createObjectURL(file);
  h("a", { href, download: `model-${number}.fopu` }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}
