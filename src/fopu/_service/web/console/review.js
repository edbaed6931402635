import { get, post } from "./api.js";
import { empty, h, heading, pill, put, segments } from "./dom.js";
import { capital, count, percent } from "./format.js";

const QUEUES = {
  sample: {
    name: "Audit sample",
    lead: "The posts whose verdicts narrow the audit most. Scores are hidden, so that they cannot sway you.",
    none: "Draw 100 recent posts. Even a part of them tightens the intervals.",
  },
  reported: {
    name: "Reported",
    lead: "Reported posts with no verdict. Dismissing a false report corrects the model.",
    none: "Every recent report has a verdict.",
  },
  hidden: {
    name: "Hidden",
    lead: "Posts taken down before anyone could report them. Only a verdict lets the model learn from them.",
    none: "No hidden post is waiting.",
  },
};

export function review(root, signal) {
  let queue = "sample";
  let listing;
  let judged = [];
  let busy = false;

  /** One thing at a time, so that a held key cannot rule on a post that nobody saw. */
  async function act(work) {
    if (busy) return;
    busy = true;
    root.setAttribute("aria-busy", "true");
    try {
      await work();
      if (!signal.aborted) draw();
    } finally {
      busy = false;
      root.removeAttribute("aria-busy");
    }
  }

  const load = async () => (listing = await get(`v1/reviews?queue=${queue}`));
  const choose = (chosen) => act(() => load((queue = chosen), (judged = [])));
  const drawSample = ({ target }) =>
    act(async () => {
      target.textContent = "Drawing…";
      listing = await post("v1/reviews/sample");
    });
  const rule = (upheld) =>
    act(async () => {
      const [current] = listing.cases;
      if (!current) return;
      await post("v1/reviews/verdict", { id: current.id, upheld });
      if (!("upheld" in current)) listing.open[queue] -= 1;
      judged.push({ ...listing.cases.shift(), upheld });
      if (!listing.cases.length) await load();
    });
  const actions = {
    u: () => rule(true),
    d: () => rule(false),
    s: () => act(() => listing.cases.push(...listing.cases.splice(0, 1))),
    b: () => act(() => listing.cases.unshift(...judged.splice(-1))),
  };

  function button(selector, key, text, disabled = false) {
    const attributes = { onclick: actions[key], "aria-keyshortcuts": key, disabled };
    return h(selector, attributes, text, h("kbd", { "aria-hidden": "true" }, key.toUpperCase()));
  }

  function card(current) {
    const clues = queue !== "sample" && [
      current.groups.map((name) => pill(capital(name))),
      pill(`Score ${percent(current.score)}`, current.flagged ? "bad" : ""),
    ];
    const earlier =
      "upheld" in current &&
      pill(current.upheld ? "You upheld this" : "You dismissed this", "warn");
    return h(
      "section.card.stack.case",
      h("div.row", h("span.small.soft.id", `Post ${current.id}`), h("span.push"), earlier, clues),
      h("p.post", { dir: "auto", "aria-live": "polite" }, current.text),
      h(
        "footer.row",
        button("button.primary.uphold", "u", "Uphold as abuse"),
        button("button.primary", "d", "Dismiss as fine"),
        button("button.push", "b", "Back", !judged.length),
        button("button", "s", "Skip"),
      ),
    );
  }

  function draw() {
    const tabs = Object.entries(QUEUES).map(([value, { name }]) => [
      value,
      `${name} · ${count(listing.open[value])}`,
    ]);
    const drawing =
      queue === "sample" && h("button.primary", { onclick: drawSample }, "Draw a sample");
    const [current] = listing.cases;
    put(
      root,
      h(
        "div.stack.narrow",
        heading("h1", "Review", QUEUES[queue].lead),
        h(
          "div.row",
          segments("Queue", Object.fromEntries(tabs), queue, choose),
          judged.length > 0 && h("span.push.small.soft", `${count(judged.length)} judged`),
        ),
        current ? card(current) : empty("Nothing to review", QUEUES[queue].none, drawing),
        current &&
          queue === "sample" &&
          h("div", h("button.quiet", { onclick: drawSample }, "Draw a new sample")),
      ),
    );
  }

  function onKey({ key, repeat, ctrlKey, metaKey, altKey }) {
    if (listing && !(repeat || ctrlKey || metaKey || altKey)) actions[key.toLowerCase()]?.();
  }

  document.addEventListener("keydown", onKey, { signal });
  return { refresh: () => listing || act(load) };
}
