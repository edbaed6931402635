// How a post, and what was made of it, is shown in every view.

import { query } from "./api.js";
import { h, pill } from "./dom.js";
import { capital, chance, count, moment, signed, spoken } from "./format.js";

const FAINTEST = 0.15; // of the strongest effect

export const OUTCOMES = {
  allow: ["Allow", "good"],
  review: ["Send to review", "warn"],
  hide: ["Hide", "bad"],
};

/** Why a post got its outcome, where that is more than its score. */
export const cause = ({ cause, detail, outcome }) =>
  ({
    score: detail && `Flagged for ${spoken(detail)}.`,
    verdict: `It is a copy of post ${detail}, which was ${outcome === "allow" ? "dismissed" : "upheld"}.`,
    review_term: `It uses “${detail}”, which always goes to review.`,
    harmless_term: `“${detail}” is read as harmless.`,
    quote: "It quotes abuse that matches no earlier post. The quote may be invented, or from elsewhere.",
  })[cause];

/** The words that move the score enough to show, each with its `size` from 0 to 1. */
export function telling(words) {
  const largest = Math.max(0.5, ...words.map((word) => Math.abs(word.effect)));
  return words
    .map((word) => ({ ...word, size: Math.abs(word.effect) / largest }))
    .filter((word) => word.size >= FAINTEST);
}

export const tone = (word) => (word.effect > 0 ? "raises" : "lowers");

export function marked(text, words) {
  const characters = [...text]; // the service counts code points, not UTF-16 units
  const between = (start, end) => characters.slice(start, end).join("");
  const pieces = words.map((word, place) => [
    between(words[place - 1]?.end ?? 0, word.start),
    h(
      `mark.${tone(word)}`,
      { title: signed(word.effect, 2), style: { "--strength": `${6 + 30 * word.size}%` } },
      between(word.start, word.end),
    ),
  ]);
  return [pieces, between(words.at(-1)?.end ?? 0)];
}

export const clues = (post) => [
  post.groups.map((name) => pill(capital(name))),
  Object.entries(post.reports).map(([reason, reports]) =>
    pill(`${count(reports, "report")}${reason === "other" ? "" : `: ${spoken(reason)}`}`, "warn"),
  ),
  post.score !== null && pill(`Score ${chance(post.score)}`, post.flagged ? "bad" : ""),
];

export const ruling = ({ verdict }) =>
  verdict !== null && (verdict ? pill("Upheld", "bad") : pill("Dismissed", "good"));

export const pageOf = (id) => `#posts?${query({ id })}`;

/** The post's address, if it is one that is safe to follow. */
export function linkOf({ url }) {
  const parsed = url && URL.canParse(url) && new URL(url);
  return ["http:", "https:"].includes(parsed?.protocol) && parsed.href;
}

export const author = (post) =>
  post.author &&
  h("a.author", { href: `#posts?${query({ author: post.author })}` }, h("bdi", post.author));

export const when = (post) =>
  h(
    "a.small.soft",
    { href: pageOf(post.id), title: new Date(post.at).toLocaleString() },
    moment(post.at),
  );

/** Who wrote it and when, or else its id. */
export const label = (post) =>
  h("span.byline", author(post) || h("span.small.soft", "Post ", h("bdi", post.post)), when(post));

export const excerpt = (text) => h("p.excerpt", { dir: "auto" }, text);

export const quoted = (text) =>
  `“${[...text].length > 70 ? `${[...text].slice(0, 70).join("")}…` : text}”`;
