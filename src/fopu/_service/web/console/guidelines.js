// The written guidelines. None is saved before its author has seen what it would flag.

import { get, post } from "./api.js";
import { button, confirmed, form, h, heading, onChange, put } from "./dom.js";
import { capital, count, percent, spoken } from "./format.js";
import { clues, excerpt, label } from "./posts.js";

export function guidelines(me) {
  const list = h("div");
  const preview = h("div.stack", { "aria-live": "polite" });
  const field = (kind, name, placeholder) =>
    h(`input.${kind}`, { "aria-label": name, placeholder, required: "", oninput: clear });
  const name = field("name", "The guideline's name", "sexism");
  const rule = field("sentence", "The guideline's sentence", "No sexism.");
  const draft = () => ({ name: name.value, rule: rule.value });

  function clear() {
    put(preview);
  }

  async function tryOut() {
    const tried = draft();
    put(preview, h("p.soft", "Reading the latest posts…"));
    const shown = await post("v1/guidelines/preview", tried).then(flagged, (error) =>
      h("p.refused", { role: "alert" }, error.message),
    );
    if (JSON.stringify(tried) === JSON.stringify(draft())) put(preview, shown);
  }

  async function save() {
    show(await post("v1/guidelines", draft()));
    name.value = rule.value = "";
    clear();
  }

  const flagged = ({ description, posts, flagged, cases }) => [
    h(
      "div.row",
      h(
        "div",
        h(
          "h3",
          posts
            ? `It would flag ${count(flagged)} of the last ${count(posts, "post")} (${percent(flagged / posts)}).`
            : "There are no posts to try it on yet.",
        ),
        asked(description),
      ),
      button("primary.push", "Save guideline", save),
    ),
    cases.length > 0 &&
      h(
        "ul.listing",
        cases.map((each) =>
          h(
            "li.stack",
            h("div.row", label(each), h("span.push"), clues(each)),
            excerpt(each.excerpt),
          ),
        ),
      ),
  ];

  async function remove(name) {
    const consequence = "It flags nothing from then on, and what it has learned is lost.";
    if (await confirmed(`Remove “${spoken(name)}”?`, consequence, "Remove"))
      show(await post("v1/guidelines/remove", { name }));
  }

  function reword(each) {
    [name.value, rule.value] = [each.name, each.rule];
    clear();
    rule.focus();
  }

  const row = (each) =>
    h(
      "li.row",
      h(
        "div",
        h("p", h("strong", capital(spoken(each.name)), ": "), h("bdi", each.rule)),
        asked(each.description),
      ),
      h("span.push"),
      me.admin && [
        button("quiet", "Reword", () => reword(each), each.name),
        button("quiet", "Remove", () => remove(each.name), each.name),
      ],
    );

  const show = onChange(({ guidelines }) =>
    put(list, guidelines.length ? h("ul.listing", guidelines.map(row)) : h("p.soft", "None yet.")),
  );

  return {
    card: h(
      "section.card.stack.guidelines",
      heading(
        "h2",
        "Guidelines",
        "Say in a sentence what is not wanted. Each flags at once, and reports with its name teach it.",
      ),
      list,
      me.admin && [form([name, rule, h("button", "Try it")], tryOut), preview],
    ),
    refresh: () => get("v1/guidelines").then(show),
  };
}

const asked = (description) => h("p.small.soft", `The model is asked: “${description}”`);
