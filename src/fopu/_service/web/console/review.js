import { get, post, query, Refused, request } from "./api.js";
import { button, choice, empty, h, heading, pill, put, segments, toast } from "./dom.js";
import { capital, count, short, spoken } from "./format.js";
import { cause, clues, excerpt, label, marked, telling } from "./posts.js";

const QUEUES = {
  unreported: {
    name: "Never reported",
    lead: "Flagged posts that nobody reported, worst first.",
    none: "No flagged post is waiting.",
  },
  reported: {
    name: "Reported",
    lead: "Reported posts with no verdict, newest first. Dismissing a false report corrects the model.",
    none: "Every report has a verdict.",
  },
  hidden: {
    name: "Hidden",
    lead: "Posts taken down before anyone could report them, in random order. Only verdicts show how many deserved it.",
    none: "No hidden post is waiting.",
  },
  sample: {
    name: "Audit sample",
    lead: "The posts whose verdicts narrow the audit most. Scores are not shown, so that they cannot sway you.",
    none: "Draw 100 recent posts. Even a part of them narrows the ranges.",
  },
};
const MOST_SKIPPED = 1000;

export function review(root, signal, { asked }) {
  const seat = crypto.getRandomValues(new Uint32Array(4)).join("-");
  const { group, reason, reporter } = asked;
  const wish = {
    queue: asked.queue in QUEUES ? asked.queue : "unreported",
    group,
    reason,
    reporter,
  };
  let overview; // the queues' sizes, and what there is to filter by
  let current; // the post on screen, which this seat holds
  let vanished = false; // it left the queue while it was on screen
  let listed; // all posts so far, in the list
  let skipped = [];
  let judged = [];
  let busy = false;
  let renewing;

  const take = (id) =>
    post("v1/reviews/next", { ...Object.fromEntries(query(wish)), seat, id, skip: skipped });
  const release = () => request("POST", "v1/reviews/release", { seat }, { keepalive: true });

  async function show(id) {
    ({ case: current, ...overview } = await take(id));
    [vanished, listed] = [false, undefined];
  }

  async function list(more) {
    const page = await get("v1/reviews", { ...wish, after: more ? overview.next : null });
    [overview, listed, current] = [page, [...(more ? listed : []), ...page.cases], undefined];
  }

  /** One thing at a time, so that a held key cannot rule on a post that nobody saw. */
  async function act(work) {
    if (busy) return;
    busy = true;
    root.setAttribute("aria-busy", "true");
    try {
      const seen = current;
      await renewing?.catch(() => {});
      if (current === seen) await work();
    } finally {
      busy = false;
      root.removeAttribute("aria-busy");
      if (overview) draw();
    }
  }

  /** Keep hold of the post. Another never takes its place unasked, right before a key is pressed. */
  async function renew() {
    const { case: held, ...sizes } = await take(current?.id);
    const same = JSON.stringify(sizes) === JSON.stringify(overview) && held?.id === current?.id;
    overview = sizes;
    if (!current) current = held;
    else if (held?.id !== current.id) [current, vanished] = [undefined, true];
    if (!same) draw();
  }

  const change = (changes) =>
    act(async () => {
      Object.assign(wish, changes);
      history.replaceState(null, "", `#review?${query(wish)}`);
      skipped = [];
      await (listed ? list() : show());
    });

  async function rule(upheld) {
    const reason = (upheld && root.querySelector(".case select")?.value) || null;
    try {
      await post("v1/reviews/verdict", { id: current.id, upheld, reason, seat });
      judged.push({ id: current.id, upheld });
    } catch (error) {
      if (!(error instanceof Refused && error.status === 409)) throw error;
      toast(error.message);
    }
    current = undefined;
    await show();
  }

  async function undo() {
    await post("v1/reviews/withdraw", { id: judged.at(-1).id });
    await show(judged.pop().id);
    toast("Your verdict is withdrawn.");
  }

  const skip = () => {
    if (current) skipped = [...skipped, current.id].slice(-MOST_SKIPPED);
    return show();
  };
  const drawSample = ({ target }) =>
    act(async () => {
      target.textContent = "Drawing…";
      await post("v1/reviews/sample");
      await show();
    });
  const actions = {
    u: () => current && act(() => rule(true)),
    d: () => current && act(() => rule(false)),
    s: () => !listed && act(skip),
    b: () => judged.length && act(undo),
  };

  function keyed(selector, key, text) {
    // The second click of a double one would land on the next post.
    const onclick = ({ detail }) => detail > 1 || actions[key]();
    const attributes = { onclick, "aria-keyshortcuts": key };
    return h(selector, attributes, text, h("kbd", { "aria-hidden": "true" }, key.toUpperCase()));
  }

  const reasons = () => overview.reasons.filter((name) => name !== "other");
  const named = (names, show) => names.map((name) => [name, capital(show(name))]);

  function card() {
    const blind = wish.queue === "sample";
    const text = ({ text, words }) =>
      marked(text, blind ? [] : telling(words.filter((word) => word.effect > 0)));
    const flaggedFor = !blind && !current.reported && current.cause === "score" && current.detail;
    const account = (id) =>
      h("a", { href: `#review?${query({ queue: "reported", reporter: id })}` }, short(id));
    return h(
      "section.card.stack.case",
      h("div.row", label(current), h("span.push"), !blind && clues(current)),
      h(
        "div.stack.words",
        { "aria-live": "polite", tabindex: 0, "aria-label": "The post" },
        current.quote &&
          h(
            "blockquote",
            h("p.small.soft", "Quoted"),
            h("p.post", { dir: "auto" }, text(current.quote)),
          ),
        h("p.post.own", { dir: "auto" }, text(current.own)),
      ),
      !blind && cause(current) && h("p.small.soft", cause(current)),
      !blind &&
        current.reporters.length > 0 &&
        h("p.row.small.soft", "Reported by", current.reporters.slice(0, 8).map(account)),
      current.own.text !== current.text.trim() &&
        h("details.small.soft", h("summary", "As it was written"), h("pre", current.text)),
      h(
        "footer.row",
        keyed("button.primary.uphold", "u", "Uphold as abuse"),
        reasons().length > 0 &&
          choice(
            "Uphold for",
            [["", "As reported"], ...named(reasons(), spoken)],
            flaggedFor || "",
          ),
        keyed("button.primary", "d", "Dismiss as fine"),
        keyed("button.push", "s", "Skip"),
      ),
    );
  }

  function nothing() {
    if (vanished)
      return empty(
        "That post has left the queue",
        "It was erased, or someone else has taken or judged it.",
        keyed("button.primary", "s", "Next post"),
      );
    const left = overview.open[wish.queue];
    if (left)
      return empty(
        "Nothing new for you",
        `You skipped the ${count(left, "post")} left, or others are reviewing them.`,
        skipped.length > 0 && button("primary", "Go back to the skipped", () => change({})),
      );
    const drawing = wish.queue === "sample" && button("primary", "Draw a sample", drawSample);
    return empty("Nothing to review", QUEUES[wish.queue].none, drawing);
  }

  const row = (each) =>
    h(
      "li.stack",
      h(
        "div.row",
        label(each),
        h("span.push"),
        wish.queue !== "sample" && clues(each),
        each.held_by
          ? pill(`With ${each.held_by}`)
          : button("quiet", "Open", () => act(() => show(each.id)), `Open post ${each.id}`),
      ),
      excerpt(each.text),
    );

  function filter(name, all, names, show) {
    const known = [...new Set([...names, wish[name]].filter(Boolean))];
    const options = [["", all], ...named(known, show)];
    return (
      known.length > 0 &&
      choice(capital(name), options, wish[name] ?? "", (it) => change({ [name]: it }))
    );
  }

  let drawn; // the card is kept while its post is, with its scrolling and its choice of reason
  function draw() {
    const tabs = Object.entries(QUEUES).map(([value, { name }]) => [
      value,
      `${name} · ${count(overview.open[value])}`,
    ]);
    const layout = (it) => act(it === "list" ? () => release().then(() => list()) : () => show());
    if (drawn?.post !== current) drawn = current && { post: current, card: card() };
    const last = judged.at(-1);
    put(
      root,
      h(
        "div.stack.narrow",
        heading("h1", "Review", QUEUES[wish.queue].lead),
        h(
          "div",
          segments("Queue", Object.fromEntries(tabs), wish.queue, (queue) => change({ queue })),
        ),
        h(
          "div.row",
          filter("group", "All groups", overview.groups, String),
          filter("reason", "All reasons", reasons(), spoken),
          wish.reporter &&
            button("", `Reporter ${short(wish.reporter)} ×`, () => change({ reporter: "" })),
          h("span.push"),
          segments(
            "Layout",
            { one: "One at a time", list: "List" },
            listed ? "list" : "one",
            layout,
          ),
        ),
        listed?.length > 0 ? h("ul.card.listing", listed.map(row)) : (drawn?.card ?? nothing()),
        listed &&
          overview.next &&
          h(
            "div",
            button("", "Show more", () => act(() => list(true))),
          ),
        last &&
          h(
            "div.row.small.soft",
            `${count(judged.length)} judged. You ${last.upheld ? "upheld" : "dismissed"} post ${last.id}.`,
            keyed("button.quiet", "b", "Withdraw"),
          ),
      ),
    );
  }

  function onKey({ key, repeat, ctrlKey, metaKey, altKey, target }) {
    if (!(repeat || ctrlKey || metaKey || altKey || target.matches("select")))
      actions[key.toLowerCase()]?.();
  }

  document.addEventListener("keydown", onKey, { signal });
  addEventListener("pagehide", release, { signal });
  signal.addEventListener("abort", () => release().catch(() => {}));
  return { refresh: () => busy || listed || vanished || (renewing = renew()) };
}
