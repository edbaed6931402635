// Find any post, read its whole history, and change its verdict: that is how an appeal is answered.

import { get, post, query, Refused } from "./api.js";
import { card, consequences } from "./card.js";
import { button, confirmed, empty, form, h, heading, onChange, pill, put, toast } from "./dom.js";
import { count } from "./format.js";
import { clues, excerpt, label, pageOf, ruling } from "./posts.js";

export const search = (root, _, { me, asked }) =>
  asked.id ? one(root, asked.id) : many(root, me, asked);

function many(root, me, { q, author }) {
  const results = h("div.stack", { "aria-live": "polite" });
  const field = h("input", {
    type: "search",
    "aria-label": "Search",
    placeholder: "Words, an author, an id or a link",
    value: q ?? author ?? "",
    required: "",
  });
  let shown;

  async function load(more) {
    const wanted = {
      query: author ?? q,
      by_author: Boolean(author),
      before: more ? shown.next : undefined,
    };
    const page = await post("v1/posts/search", wanted);
    shown = { ...page, cases: [...(more ? shown.cases : []), ...page.cases] };
    const { cases, next, unindexed } = shown;
    put(
      results,
      author && me.admin && cases.length > 0 && h("div", button("", "Erase this author", erase)),
      cases.length
        ? h("ul.card.listing", cases.map(row))
        : empty("Not found", "No stored post matches. It may have been erased, or have expired."),
      next &&
        h(
          "div",
          button("", "Show more", () => load(true)),
        ),
      !author &&
        unindexed > 0 &&
        h("p.small.soft", `The newest ${count(unindexed, "post")} cannot be found by words yet.`),
    );
  }

  async function erase() {
    const consequence =
      "All their posts, and their record, are erased from fopu for good. Nothing changes on the platform.";
    if (!(await confirmed(`Erase ${author}?`, consequence, "Erase"))) return;
    await post("v1/authors/delete", { author });
    await load();
  }

  const row = (each) =>
    h(
      "li.stack",
      h(
        "div.row",
        label(each),
        h("span.push"),
        each.replaced && pill("Edited since"),
        clues(each),
        ruling(each),
      ),
      h("a.plain", { href: pageOf(each.id) }, excerpt(each.excerpt || "(no text)")),
    );
  const submit = () =>
    field.value === q ? load() : (location.hash = `posts?${query({ q: field.value })}`);
  const lead = author
    ? ["All that is stored of ", h("bdi", author), ", newest first."]
    : "Any stored post, judged or not. Open one to see its history, or to change its verdict.";
  put(
    root,
    h(
      "div.stack.narrow",
      heading("h1", "Search", lead),
      form([field, h("button.primary", "Search")], submit),
      results,
    ),
  );
  field.focus();
  return { refresh: () => shown || !(q || author) || load() };
}

function one(root, id) {
  async function change(shown, text, path, verdict) {
    const { power } = shown;
    const deed = verdict ? (verdict.upheld ? "uphold" : "dismiss") : "withdraw";
    const removed = shown.history.some((it) => it.deed === "uphold" && it.state === "done");
    const there = [
      (deed !== "withdraw" || removed) && power?.[deed],
      deed === "uphold" && power?.uphold && !power.withdraw && "That cannot be undone.",
      deed !== "uphold" &&
        removed &&
        !power?.withdraw &&
        "The platform cannot bring the post back.",
    ].filter(Boolean);
    const here =
      deed === "withdraw"
        ? "The post returns to its queues, and the model unlearns the verdict."
        : "The model learns it, and copies of the post are decided the same way.";
    if (!(await confirmed(`${text}?`, [here, ...there].join(" "), text))) return;
    await post(`v1/reviews/${path}`, { id, act: true, ...verdict });
    toast(deed === "withdraw" ? "The verdict is withdrawn." : "The verdict is saved.");
    await load();
  }

  const draw = onChange((shown) => {
    const offer = (kind, text, ...how) => button(kind, text, () => change(shown, text, ...how));
    put(
      root,
      heading("h1", "Post", "All that was said and done about it."),
      card(shown),
      h(
        "footer.verdicts",
        h("div.small", consequences(shown.power)),
        h(
          "div.row.keys",
          shown.verdict !== true && offer("primary.uphold", "Uphold", "verdict", { upheld: true }),
          shown.verdict !== false && offer("primary", "Dismiss", "verdict", { upheld: false }),
          shown.verdict !== null && offer("", "Withdraw the verdict", "withdraw"),
        ),
      ),
    );
  });

  async function load() {
    try {
      draw(await get("v1/posts/card", { id }));
    } catch (error) {
      if (!(error instanceof Refused && [404, 422].includes(error.status))) throw error;
      put(root, empty("Not found", error.message));
    }
  }

  return { refresh: load };
}
