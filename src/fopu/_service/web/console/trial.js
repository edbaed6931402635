import { post } from "./api.js";
import { empty, h, heading, onChange, pill, put } from "./dom.js";
import { capital, chance, signed, spoken } from "./format.js";
import { cause, marked, OUTCOMES, telling, tone } from "./posts.js";

const EXAMPLES = [
  "Thanks, that fixed it for me.",
  "You are an idiot and nobody wants you here.",
  "I am a gay man.",
];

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
    if (text === draft.value) show({ text, found });
  }

  const show = onChange(({ text, found }) => {
    if (found && !found.ready && found.cause === "score") put(result, unready());
    else put(result, found && [outcome(found), why(text, telling(found.words))]);
  });

  draft.addEventListener("input", () => {
    show({});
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
  return { refresh: explain }; // the version, a threshold or a rule may have changed
}

const unready = () =>
  empty(
    "The model is not ready",
    "It has no base and too few reports, so a low score would not mean that this text is safe.",
    h("a", { href: "#rules" }, "Write a guideline"),
  );

const outcome = (found) =>
  h(
    "section.card.stack",
    h(
      "div.row",
      h(
        "p.reading",
        h("span.figure", chance(found.score)),
        h("span.soft", "likely to break the rules"),
      ),
      h("span.push"),
      found.groups.map((name) => pill(`Mentions ${name}`)),
      pill(...OUTCOMES[found.outcome]),
      pill(`Version ${found.model_version}`),
    ),
    h(
      `div.meter.${found.flagged ? "bad" : ""}`,
      h("div", { style: { width: `${100 * found.score}%` } }),
    ),
    Object.keys(found.reasons).length > 0 &&
      h(
        "div.row",
        Object.entries(found.reasons).map(([name, { score, flagged }]) =>
          pill(`${capital(spoken(name))} ${chance(score)}`, flagged ? "bad" : ""),
        ),
      ),
    cause(found) && h("p.soft", cause(found)),
    found.quote_score !== null &&
      h("p.soft", `What it quotes scores ${chance(found.quote_score)}.`),
  );

function why(text, words) {
  if (!words.length) return h("p.soft", "No word moves the score much.");
  const distinct = new Map(words.map((word) => [word.word.toLowerCase(), word]));
  const strongest = [...distinct.values()].sort((a, b) => b.size - a.size).slice(0, 8);
  const bars = strongest
    .sort((a, b) => b.effect - a.effect)
    .map((word) => [
      h("span.word", word.word),
      h(`span.bar.${tone(word)}`, { style: { width: `${100 * word.size}%` } }),
      h("span.number.soft", signed(word.effect, 2)),
    ]);
  return h(
    "section.card.stack",
    heading("h2", "Why", "Underlined words raise the score. The figures are changes in log-odds."),
    h("p.post", { dir: "auto" }, marked(text, words)),
    h("div.effects", bars),
  );
}
