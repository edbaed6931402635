import { get, post, request } from "./api.js";
import { button, form, h, heading, onChange, pill, put } from "./dom.js";
import { moment } from "./format.js";
import { guidelines } from "./guidelines.js";
import { excerpt, pageOf } from "./posts.js";

const LISTS = {
  review: [
    "Always review",
    "A post that uses one goes to review, whatever its score. End one with * for any ending.",
  ],
  harmless: [
    "Read as harmless",
    "Such as a member's name, spelled just so. The rest of the post is judged as ever.",
  ],
};

export function rules(root, _, { me }) {
  const chips = { review: h("ul.row.chips"), harmless: h("ul.row.chips") };
  const decided = h("section.card.stack");
  const written = guidelines(me);
  let pages = 1;

  const showTerms = onChange((terms) => {
    for (const [list, box] of Object.entries(chips)) {
      const remove = async (term) => {
        showTerms(await post("v1/terms/remove", { list, terms: [term] }));
        box.parentElement.querySelector("input").focus();
      };
      const chip = (term) =>
        h(
          "li",
          term,
          me.admin &&
            h("button.quiet", { onclick: () => remove(term), "aria-label": `Remove ${term}` }, "×"),
        );
      put(box, terms[list].length ? terms[list].map(chip) : h("li.none.soft", "None."));
    }
  });

  function terms([list, [title, lead]]) {
    const field = h("input", {
      "aria-label": `${title}: new term`,
      placeholder: "A word or a phrase",
      required: "",
    });
    const add = async () => {
      showTerms(await post("v1/terms", { list, terms: [field.value] }));
      field.value = "";
    };
    return h(
      "section.card.stack",
      heading("h2", title, lead),
      chips[list],
      me.admin && form([field, h("button", "Add")], add),
    );
  }

  async function loadPrecedents() {
    const found = await get("v1/precedents");
    for (let page = 1; page < pages && found.next; page++) {
      const { precedents, next } = await get("v1/precedents", { before: found.next });
      found.precedents.push(...precedents);
      found.next = next;
    }
    showPrecedents(found);
  }

  const change = (path, id) => () => request("POST", path, { id }).then(loadPrecedents);
  const row = ({ id, upheld, by, made, excerpt: text }) =>
    h(
      "li.stack",
      h(
        "div.row",
        upheld ? pill("Upheld", "bad") : pill("Dismissed", "good"),
        h("span.small.soft.id", [!text && id, by, moment(made)].filter(Boolean).join(" · ")),
        text && h("a.small", { href: pageOf(id) }, "Open the post"),
        h("span.push"),
        me.admin &&
          button(
            "quiet",
            text ? "This post only" : "Remove",
            change("v1/precedents/remove", id),
            id,
          ),
        text && button("quiet", "Withdraw", change("v1/reviews/withdraw", id), id),
      ),
      text ? excerpt(text) : h("p.soft", "It came in a model file, which holds no text."),
    );
  const showPrecedents = onChange(({ precedents, next }) =>
    put(
      decided,
      heading(
        "h2",
        "Verdicts that decide copies",
        "A post with the very same words is decided the same way.",
      ),
      precedents.length ? h("ul.listing", precedents.map(row)) : h("p.soft", "None yet."),
      next &&
        h(
          "div",
          button("", "Show more", () => loadPrecedents((pages += 1))),
        ),
    ),
  );

  put(
    root,
    heading(
      "h1",
      "Rules",
      "Guidelines tell the model what to flag. Terms and verdicts overrule it within a second. A downloaded model holds the terms.",
    ),
    written.card,
    h("div.columns.even", Object.entries(LISTS).map(terms)),
    decided,
  );
  const loadTerms = () => get("v1/terms").then(showTerms);
  return { refresh: () => Promise.all([written.refresh(), loadTerms(), loadPrecedents()]) };
}
