// A post as a moderator judges it: its words on one side, and its place and past on the other.

import { query } from "./api.js";
import { h, pill } from "./dom.js";
import { count, moment, short, spoken } from "./format.js";
import {
  author,
  cause,
  clues,
  excerpt,
  label,
  linkOf,
  marked,
  ruling,
  telling,
  when,
} from "./posts.js";

const COPIES_SHOWN = 5;
const DEEDS = { uphold: "Upholding", dismiss: "Dismissal", withdraw: "Withdrawal" };
const ORDER_STATES = {
  waiting: ["Waiting"],
  taken: ["Under way", "warn"],
  done: ["Done", "good"],
  failed: ["Failed", "bad"],
  cancelled: ["Cancelled"],
};

/** What came of a verdict on the platform. */
export const outcome = ({ state, note }) => [pill(...ORDER_STATES[state]), " ", note];

/** What a verdict will do on the platform, and whether it can be undone. */
export function consequences(power) {
  if (!power) return h("p.soft", "A verdict teaches fopu. It does nothing on the platform.");
  const undoing = power.withdraw ?? h("strong", "After 5 seconds, that cannot be undone.");
  return [
    h(
      "p",
      h("strong", "Uphold: "),
      power.uphold
        ? [power.uphold, " ", undoing]
        : "It stays up, since the connector may not remove it.",
    ),
    power.dismiss && h("p", h("strong", "Dismiss: "), power.dismiss),
  ];
}

/** `blind` leaves out all that others made of the post, so that it cannot sway an audit. */
export function card(post, blind = false, ...controls) {
  const thread = [...post.before, post, ...post.after];
  const edit = (each) => brief(each, each.id === post.id, !blind && [clues(each), ruling(each)]);
  const more = post.copies.length - COPIES_SHOWN;
  const parts = [
    post.copies.length > 0 &&
      part(
        `The same text in ${count(post.copies.length, "more post")}`,
        post.copies.slice(0, COPIES_SHOWN).map((each) => h("li.row", label(each), place(each))),
        more > 0 && h("li.small.soft", `And ${count(more)} more.`),
      ),
    thread.length > 1 &&
      part(
        "Around it",
        thread.map((each) => brief(each, each === post)),
      ),
    post.edits.length > 1 && part("Its edits", post.edits.map(edit)),
    !blind &&
      post.history.length > 0 &&
      part(
        "History",
        post.history.map((each) => happening(each, post)),
      ),
  ].filter(Boolean);
  return h(
    "div.columns.desk",
    words(post, blind, controls),
    parts.length > 0 && h("div.stack.aside", parts),
  );
}

const part = (title, ...rows) => h("section.card.stack", h("h2", title), h("ul.listing", rows));

const place = (post) => post.thread && h("span.small.soft.where", "in ", h("bdi", post.thread));

const brief = (post, isThis, more) =>
  h(
    "li.stack.brief",
    { "aria-current": isThis && "true" },
    h("div.row", label(post), more),
    excerpt(post.excerpt),
  );

function words(post, blind, controls) {
  const text = ({ text, words }) =>
    marked(text, blind ? [] : telling(words.filter((word) => word.effect > 0)));
  const link = linkOf(post);
  const outside = {
    href: link,
    target: "_blank",
    rel: "noopener noreferrer",
    "aria-keyshortcuts": "o",
  };
  const parent = post.replies_to;
  return h(
    "section.card.stack.case",
    { "data-id": post.id },
    h(
      "div.row.origin",
      author(post),
      place(post),
      when(post),
      link && h("a.small.push", outside, "See it in place ↗"),
    ),
    parent
      ? h(
          "div.parent",
          h("div.row", h("span.small.soft", "In reply to"), label(parent)),
          excerpt(parent.excerpt),
        )
      : post.parent && h("p.small.soft", "In reply to a post that is not stored."),
    h(
      "div.stack.words",
      { "aria-live": "polite", tabindex: 0, "aria-label": "The post" },
      post.quote &&
        h(
          "blockquote",
          h("p.small.soft", "Quoted"),
          h("p.post", { dir: "auto" }, text(post.quote)),
        ),
      h("p.post.own", { dir: "auto" }, text(post.own)),
    ),
    h(
      "div.row",
      ruling(post),
      !blind && clues(post),
      post.copies.length > 0 && pill(`${count(post.copies.length + 1)} copies`, "warn"),
      post.replaced ? pill("Edited since", "warn") : post.id !== post.post && pill("An edit"),
      controls,
    ),
    h(
      "div.small.soft",
      !blind && post.verdict === null && cause(post) && h("p", cause(post)),
      !blind && post.record && h("p", record(post.record)),
      h(
        "p.id",
        "Post ",
        h("bdi", post.post),
        !blind && post.version && ` · scored by version ${post.version}`,
      ),
      post.url && !link && h("p", "Its link is not a web address: ", h("bdi", post.url)),
      post.own.text !== post.text.trim() &&
        h("details", h("summary", "As it was written"), h("pre", post.text)),
    ),
  );
}

const record = ({ posts, upheld, dismissed }) =>
  `This author has ${count(posts, "post")} here: ${count(upheld)} upheld as abuse, ${count(dismissed)} dismissed as fine.`;

function happening(it, post) {
  const reason = it.reason && it.reason !== "other" && ` for ${spoken(it.reason)}`;
  const reports = `#review?${query({ queue: "reported", reporter: it.by })}`;
  const said = {
    report: () => [
      "Reported",
      reason,
      " by ",
      h("a", { href: reports }, short(it.by)),
      !it.counted && ", over the cap",
    ],
    hidden: () => "Taken down before any report",
    upheld: () => ["Upheld", reason, ` by ${it.by}`],
    dismissed: () => ["Dismissed", reason, ` by ${it.by}`],
    withdrawn: () => `Verdict withdrawn by ${it.by}`,
    order: () => [`${DEEDS[it.deed]} on the platform: `, outcome(it)],
  }[it.kind]();
  return h(
    "li.small",
    h("span.soft", moment(it.at), " "),
    said,
    it.id !== post.id && h("span.soft", " (another text of it)"),
  );
}
