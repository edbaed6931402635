import { get, post, query, Refused, request } from "./api.js";
import { card, consequences, outcome } from "./card.js";
import { button, choice, empty, h, heading, pill, put, segments, toast } from "./dom.js";
import { capital, count, short, spoken } from "./format.js";
import { clues, excerpt, label, linkOf, pageOf, quoted } from "./posts.js";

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
  teach: {
    name: "Teach",
    lead: "The posts that the model is least sure of, ten at a time. Their verdicts teach it most.",
    none: "Have the model pick among the latest posts. A hundred verdicts take a few minutes.",
  },
};
const UNSWAYED = ["sample", "teach"]; // their cards show no scores
const MOST_SKIPPED = 1000;

export function review(root, signal, { me, asked }) {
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
  let judged = []; // each with its `order`, if it acts on the platform
  let busy = false;
  let renewing;

  const take = (id) =>
    post("v1/reviews/next", { ...Object.fromEntries(query(wish)), seat, id, skip: skipped });
  const release = () => request("POST", "v1/reviews/release", { seat }, { keepalive: true });

  async function show(id) {
    ({ case: current, ...overview } = await take(id));
    [vanished, listed] = [false, undefined];
    scrollTo(0, 0);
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

  /** Find out what came of this seat's verdicts on the platform. */
  async function follow() {
    const open = judged.filter((it) => ["waiting", "taken"].includes(it.order?.state));
    if (open.length === 0) return;
    const { orders } = await get("v1/orders", { actor: me.name });
    for (const each of open) {
      const own = orders.filter((order) => [each.id, ...each.copies].includes(order.id));
      each.order =
        own.find((order) => ["waiting", "taken"].includes(order.state)) ??
        own.find((order) => order.state === "failed") ??
        own[0];
      if (each.order?.state === "failed") toast(`${quoted(each.excerpt)}: ${each.order.note}`);
    }
    if (!busy) draw();
  }

  const change = (changes) =>
    act(async () => {
      Object.assign(wish, changes);
      history.replaceState(null, "", `#review?${query(wish)}`);
      skipped = [];
      await (listed ? list() : show());
    });

  async function rule(upheld) {
    const { id, excerpt, power } = current;
    const reason = (upheld && drawn.reason?.value) || null;
    const copies = current.copies.map((each) => each.id);
    try {
      await post("v1/reviews/verdict", { id, copies, upheld, reason, seat, act: true });
      const order = power?.[upheld ? "uphold" : "dismiss"] && { state: "waiting" };
      judged.push({ id, copies, upheld, excerpt, order, power });
    } catch (error) {
      if (!(error instanceof Refused && error.status === 409)) throw error;
      toast(error.message);
    }
    current = undefined;
    await show();
    if (wish.queue === "teach" && !overview.unfiltered.teach) await pick();
  }

  async function undo() {
    await follow();
    const { id, copies, upheld, order, power } = judged.at(-1);
    await post("v1/reviews/withdraw", { id, copies, seat, act: true });
    judged.pop();
    await show(id);
    const stays = upheld && ["taken", "done"].includes(order?.state) && !power.withdraw;
    const others = current?.id !== id && "Someone else has judged or taken the post since.";
    toast(
      ["Your verdict is withdrawn.", stays && "The platform cannot bring the post back.", others]
        .filter(Boolean)
        .join(" "),
    );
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
  async function pick() {
    overview.picking = (await post("v1/reviews/pick")).picking;
  }
  const actions = {
    u: () => current && act(() => rule(true)),
    d: () => current && act(() => rule(false)),
    s: () => !listed && act(skip),
    b: () => judged.length && act(undo),
    o: () => current && linkOf(current) && open(linkOf(current), "_blank", "noopener,noreferrer"),
  };

  function keyed(selector, key, text) {
    // The second click of a double one would land on the next post.
    const onclick = ({ detail }) => detail > 1 || actions[key]();
    const attributes = { onclick, "aria-keyshortcuts": key };
    return h(selector, attributes, text, h("kbd", { "aria-hidden": "true" }, key.toUpperCase()));
  }

  const reasons = () => overview.reasons.filter((name) => name !== "other");
  const named = (names, show) => names.map((name) => [name, capital(show(name))]);

  /** The reason to uphold it for: the one that is filtered by, or else the one that flagged it. */
  function reasonChoice() {
    const isFlagged =
      !UNSWAYED.includes(wish.queue) && !current.reported && current.cause === "score";
    const options = [
      ["", current.reported ? "As reported" : "Any reason"],
      ...named(reasons(), spoken),
    ];
    const chosen = wish.reason || (isFlagged && current.detail) || "";
    return reasons().length > 0 ? choice("Uphold for", options, chosen) : null;
  }

  /** It is fixed to the foot of the screen, so that its buttons never move. */
  function verdicts() {
    const last = judged.at(-1);
    const all = current?.copies.length > 0 ? ` all ${count(current.copies.length + 1)}` : "";
    return h(
      "footer.verdicts",
      last &&
        h(
          "div.row.small.last",
          h(
            "p",
            { role: "status" },
            `You ${last.upheld ? "upheld" : "dismissed"} `,
            h("a", { href: pageOf(last.id) }, h("bdi", quoted(last.excerpt))),
          ),
          last.order && h("p", outcome(last.order)),
          keyed("button.quiet.push", "b", "Withdraw"),
        ),
      current && [
        h("div.small", consequences(current.power)),
        h(
          "div.row.keys",
          keyed("button.primary.uphold", "u", ["Uphold", all, h("span.roomy", " as abuse")]),
          keyed("button.primary", "d", ["Dismiss", all, h("span.roomy", " as fine")]),
          keyed("button", "s", "Skip"),
        ),
      ],
    );
  }

  function nothing() {
    if (vanished)
      return empty(
        "That post has left the queue",
        "It was erased or edited, someone else has taken or judged it, or it is no longer flagged.",
        keyed("button.primary", "s", "Next post"),
      );
    const teaching = wish.queue === "teach";
    if (teaching && overview.picking)
      return empty("Picking…", "The model is taking in the verdicts so far.");
    const left = overview.open[wish.queue];
    if (left)
      return empty(
        "Nothing new for you",
        `You skipped the ${count(left, "post")} left, or others are reviewing them.`,
        skipped.length > 0 && button("primary", "Go back to the skipped", () => change({})),
        teaching && button("", "Pick others", () => act(pick)),
      );
    const others = overview.unfiltered[wish.queue];
    if (others)
      return empty(
        "None of that kind",
        [
          `Without the filter, this queue holds ${count(others, "post")}.`,
          wish.reason &&
            wish.queue !== "reported" &&
            " A post that nobody reported has a reason only if the model keeps a category for it.",
        ],
        button("primary", "Show them all", () => change({ group: "", reason: "", reporter: "" })),
      );
    const drawing = wish.queue === "sample" && button("primary", "Draw a sample", drawSample);
    const picking = teaching && button("primary", "Pick posts", () => act(pick));
    return empty("Nothing to review", QUEUES[wish.queue].none, drawing, picking);
  }

  /** Copies have one score, and are listed as one. */
  function rows() {
    const key = (each) => (["hidden", "sample"].includes(wish.queue) ? each.id : each.text);
    const alike = new Map(listed.map((each) => [key(each), []]));
    for (const each of listed) alike.get(key(each)).push(each);
    return [...alike.values()].map(row);
  }

  const row = ([each, ...copies]) =>
    h(
      "li.stack",
      h(
        "div.row",
        label(each),
        h("span.push"),
        copies.length > 0 && pill(`${count(copies.length + 1)} copies`, "warn"),
        !UNSWAYED.includes(wish.queue) && clues(each),
        each.held_by
          ? pill(`With ${each.held_by}`)
          : button("quiet", "Open", () => act(() => show(each.id)), `Open post ${each.id}`),
      ),
      excerpt(each.excerpt),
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
    if (drawn?.post !== current) {
      const reason = current && reasonChoice();
      const control = reason && h("span.small.soft.push", "Uphold for ", reason);
      drawn = current && {
        post: current,
        reason,
        card: card(current, UNSWAYED.includes(wish.queue), control),
      };
    }
    put(
      root,
      h("div.review", heading("h1", "Review", QUEUES[wish.queue].lead)),
      h(
        "div.row.filters",
        segments("Queue", Object.fromEntries(tabs), wish.queue, (queue) => change({ queue })),
        filter("group", "All groups", overview.groups, String),
        filter("reason", "All reasons", reasons(), spoken),
        wish.reporter &&
          button("", `Reporter ${short(wish.reporter)} ×`, () => change({ reporter: "" })),
        h("span.push"),
        segments("Layout", { one: "One at a time", list: "List" }, listed ? "list" : "one", layout),
      ),
      listed?.length > 0 ? h("ul.card.listing", rows()) : (drawn?.card ?? nothing()),
      listed &&
        overview.next &&
        h(
          "div",
          button("", "Show more", () => act(() => list(true))),
        ),
      (current || judged.length > 0) && verdicts(),
    );
  }

  function onKey(event) {
    const action = actions[event.key.toLowerCase()];
    if (!action || event.ctrlKey || event.metaKey || event.altKey) return;
    event.preventDefault(); // or a drop-down that has the focus would take it for a choice
    if (!event.repeat) action();
  }

  async function refresh() {
    if (!(busy || listed || vanished)) await (renewing = renew());
    await follow();
  }

  document.addEventListener("keydown", onKey, { signal });
  addEventListener("pagehide", release, { signal });
  signal.addEventListener("abort", () => release().catch(() => {}));
  return { refresh };
}
