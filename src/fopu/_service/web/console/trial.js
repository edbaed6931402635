import { post } from "./api.js";
import { h, heading, pill, put } from "./dom.js";
import { percent, signed } from "./format.js";

const EXAMPLES = [
  "Thanks, that fixed it for me.",
  "You are an idiot and nobody wants you here.",
  "I am a gay man.",
];
const FAINTEST = 0.15; // of the strongest effect

export function trial(root) {
  const draft = h("textarea.draft", {
    rows: 3,
    "aria-label": "Text to score",
    placeholder: "Type or paste a post",
  });
  const result = h("div.stack", { "aria-live": "polite" });
  let timer;

  async function explain() {
    const text = draft.value;
    const found = text.trim() && (await post("v1/explain", { text }));
    if (text === draft.value) put(result, found && [outcome(found), reasons(text, found.words)]);
  }

  draft.addEventListener("input", () => {
    clearTimeout(timer);
    timer = setTimeout(explain, 200);
  });
  const example = (text) => h("button", { onclick: () => explain((draft.value = text)) }, text);
  put(
    root,
    h(
      "div.stack.narrow",
      heading(
        "h1",
        "Try a text",
        "See how the served model scores it, and why. Nothing typed here is stored.",
      ),
      draft,
      h("div.row", EXAMPLES.map(example)),
      result,
    ),
  );
  draft.focus();
  return {};
}

const outcome = ({ score, flagged, groups, model_version }) =>
  h(
    "section.card.stack",
    h(
      "div.row",
      h("p.reading", h("span.figure", percent(score)), h("span.soft", "likely to break the rules")),
      h("span.push"),
      groups.map((name) => pill(`Mentions ${name}`)),
      flagged ? pill("Flagged", "bad") : pill("Not flagged", "good"),
      pill(`Version ${model_version}`),
    ),
    h(`div.meter.${flagged ? "bad" : ""}`, h("div", { style: { width: `${100 * score}%` } })),
  );

function reasons(text, everyWord) {
  const largest = Math.max(0.5, ...everyWord.map((word) => Math.abs(word.effect)));
  const size = (word) => Math.abs(word.effect) / largest;
  const words = everyWord.filter((word) => size(word) >= FAINTEST);
  if (!words.length) return h("p.soft", "No word moves the score much.");
  const tone = (word) => (word.effect > 0 ? "raises" : "lowers");

  const characters = [...text]; // the service counts code points, not UTF-16 units
  const between = (start, end) => characters.slice(start, end).join("");
  const marked = words.map((word, place) => [
    between(words[place - 1]?.end ?? 0, word.start),
    h(
      `mark.${tone(word)}`,
      { title: signed(word.effect, 2), style: { "--strength": `${6 + 30 * size(word)}%` } },
      between(word.start, word.end),
    ),
  ]);
  const distinct = new Map(words.map((word) => [word.word.toLowerCase(), word]));
  const strongest = [...distinct.values()].sort((a, b) => size(b) - size(a)).slice(0, 8);
  const bars = strongest
    .sort((a, b) => b.effect - a.effect)
    .map((word) => [
      h("span.word", word.word),
      h(`span.bar.${tone(word)}`, { style: { width: `${100 * size(word)}%` } }),
      h("span.number.soft", signed(word.effect, 2)),
    ]);
  return h(
    "section.card.stack",
    heading("h2", "Why", "Underlined words raise the score. The figures are changes in log-odds."),
    h("p.post", { dir: "auto" }, marked, between(words.at(-1).end)),
    h("div.effects", bars),
  );
}
