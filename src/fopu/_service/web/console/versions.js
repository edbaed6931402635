import { get, post, request } from "./api.js";
import { button, confirmed, h, heading, onChange, pill, put, table } from "./dom.js";
import { count, moment, percent } from "./format.js";

const ORIGINS = {
  blank: () => "Blank start",
  imported: () => "Imported",
  learned: () => "Learned",
  rollback: (parent) => `Rollback to ${parent}`,
  guided: () => "New guidelines",
  rebuilt: () => "Rebuilt",
  relearned: (parent) => `Relearned from ${parent}`,
};

export function versions(root, _, { me }) {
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

  const show = onChange(({ served, pinned, rebuilding, relearning, versions }) => {
    const state = ({ number, held }) => [
      number === served && pill(pinned ? "Served, pinned" : "Served", "good"),
      held && pill("Held", "warn"),
    ];
    const measured = (name, digits) => (each) =>
      each.trial ? `${percent(each.trial[name], digits)}${each.trial.unseen ? "" : "*"}` : "–";
    const buttons = ({ number }) => {
      const action = (text, onclick) => button("quiet", text, onclick, `version ${number}`);
      return h(
        "div.row",
        pinned && number === served
          ? action("Unpin", () => change("unpin"))
          : action("Pin", () => change(`${number}/pin`)),
        action("Roll back", () => rollBack(number)),
        action("Download", () => download(number)),
      );
    };
    const columns = [
      ["Version", (each) => h("div.row", each.number, state(each))],
      [
        "Origin",
        (each) => [ORIGINS[each.origin](each.parent), h("p.small.soft", moment(each.created))],
      ],
      ["Posts", (each) => count(each.summary.rows), "number"],
      ["Posts flagged", measured("flag_rate", 1), "number"],
      ["Reported posts caught", measured("caught", 0), "number"],
      ["Its own estimate of precision", (each) => precision(each.summary), "number"],
      me.admin && ["", buttons, "buttons"],
    ];
    const label = rebuilding ? "Rebuilding…" : "Rebuild";
    put(
      root,
      heading(
        "h1",
        "Versions",
        "A version's scores never change. The newest that passes the guard is served, unless one is pinned.",
        me.admin && h("button", { onclick: rebuild, disabled: rebuilding }, label),
      ),
      relearning &&
        h("p.soft", "A verdict or some reports were taken back. The next version unlearns them."),
      h(
        "section.card.versions",
        table(columns.filter(Boolean), versions, (each) => each.held),
      ),
      me.admin &&
        h(
          "div.row",
          h(
            "p.small.soft",
            "A download only scores, and holds no record of any post. The whole model can learn on, and shows which posts it has seen.",
          ),
          button("quiet", "Download the whole model", () => download(served, true), `version ${served}`),
        ),
      h(
        "p.small.soft",
        "Posts flagged and reported posts caught are measured on posts that the version never learned. * Too few of those have come, so this counts learned posts too, which flatters it. Older versions are thinned out to one an hour, then one a day.",
      ),
    );
  });

  return { refresh: async () => show(await get("v1/models")) };
}

/** A range where there is one: versions that an older release made have a single figure. */
const precision = (summary) =>
  (summary.ranges?.precision ?? [summary.precision]).map((share) => percent(share, 0)).join(" to ");

async function download(number, whole = false) {
  const path = `v1/models/${number}/file?scoring_only=${!whole}`;
  const file = await (await request("GET", path)).blob();
  const href = URL.createObjectURL(file);
  h("a", { href, download: `model-${number}${whole ? "-whole" : ""}.fopu` }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}
