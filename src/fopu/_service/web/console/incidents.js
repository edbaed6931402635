import { get, post, query } from "./api.js";
import { button, confirmed, empty, h, heading, onChange, pill, put } from "./dom.js";
import { count, moment, short } from "./format.js";
import { clues, excerpt, label, ruling } from "./posts.js";
import { record } from "./reporters.js";

const STATES = {
  open: ["Open", "bad"],
  recovering: ["Recovering", "warn"],
  settled: ["Settled", "good"],
};
const DONE = {
  dismiss: "dismissed its posts",
  uphold: "upheld its posts",
  mute: "muted its accounts",
  close: "let it be",
};
const LEADS = {
  brigade:
    "These posts were reported, yet the version from before the reports finds them harmless. The likeliest to be real abuse come first: untick those.",
  raid: "These posts were reported in a rush that nothing in them explains. The model learns nothing from those reports. The likeliest to be real abuse come first: untick those.",
  flood:
    "These posts are one text, word for word or nearly. A verdict on them also decides further copies.",
};

const title = ({ kind, group }) => (group ? `A brigade on “${group}”` : `A ${kind}`);

export const incidents = (root, _, { asked }) =>
  asked.number ? one(root, asked.number) : all(root);

function all(root) {
  const row = (each) =>
    h(
      "li.row",
      h("a", { href: `#incidents?${query({ number: each.number })}` }, title(each)),
      h("span.small.soft", `${count(each.posts, "post")} since ${moment(each.since)}`),
      h("span.push"),
      pill(...STATES[each.state]),
    );
  const draw = onChange(({ incidents }) =>
    put(
      root,
      h(
        "div.stack.narrow",
        heading("h1", "Incidents", "Brigades and raids of false reports, and floods of one text."),
        incidents.length
          ? h("ul.card.listing", incidents.map(row))
          : empty(
              "All quiet",
              "A brigade, a raid or a flood shows here, and as a warning in the overview.",
            ),
      ),
    ),
  );
  return { refresh: async () => draw(await get("v1/incidents")) };
}

function one(root, number) {
  const path = `v1/incidents/${encodeURIComponent(number)}`;
  const spared = { posts: new Set(), accounts: new Set() };
  let pages = 1;
  let shown;

  async function load() {
    const found = await get(path);
    for (let page = 1; page < pages && found.next; page++) {
      const { cases, participants, next } = await get(path, { offset: found.next });
      found.cases.push(...cases);
      found.participants.push(...participants);
      found.next = next;
    }
    shown = found;
    drawIfChanged(found);
  }

  async function resolve(action, text, consequence) {
    const { members, power } = shown; // more may come while the question is open
    const there = [
      power?.[action],
      action === "uphold" && power?.uphold && !power.withdraw && "That cannot be undone.",
    ];
    if (!(await confirmed(`${text}?`, [consequence, ...there].filter(Boolean).join(" "), text)))
      return;
    const spare = [...(action === "mute" ? spared.accounts : spared.posts)];
    await post(`${path}/resolve`, { action, spare, shown: members, act: true });
    await load();
  }

  function remedies() {
    const posts = count(shown.posts - spared.posts.size, "post");
    const accounts = count(shown.accounts - spared.accounts.size, "account");
    const offer = (kind, action, text, consequence) =>
      button(kind, text, () => resolve(action, text, consequence));
    const learning = "The model then learns them again by itself. The verdicts can be withdrawn.";
    return h(
      "div.row",
      shown.kind === "flood" &&
        offer(
          "primary.uphold",
          "uphold",
          `Uphold ${posts}`,
          `Each is judged as abuse. ${learning}`,
        ),
      offer("primary", "dismiss", `Dismiss ${posts}`, `Each is judged as fine. ${learning}`),
      shown.accounts > 0 &&
        offer(
          "",
          "mute",
          `Mute ${accounts}`,
          "All their reports, past and future, stop counting, and the model unlearns them. This can be undone.",
        ),
      offer("quiet.push", "close", "Let it be", "The warning goes, and every report stands."),
    );
  }

  function progress() {
    const { state, action, actor, recovered } = shown;
    const what = action ? `${actor} ${DONE[action]}.` : "It ended without a step for all of it.";
    const since =
      state === "recovering"
        ? recovered
          ? `Version ${recovered} is rid of it, but the version that is served is not. See Versions.`
          : "The model is relearning from a version that came before it."
        : recovered && `The model has recovered, in version ${recovered}.`;
    const reopen = () => post(`${path}/reopen`).then(load);
    return h(
      "div.row",
      h("p", { role: "status" }, what, " ", since),
      action && button("quiet.push", "Undo", reopen),
    );
  }

  const tick = (kind, id, name) =>
    shown.state === "open" &&
    h("input", {
      type: "checkbox",
      "aria-label": name,
      checked: !spared[kind].has(id),
      onchange: ({ target }) => {
        spared[kind][target.checked ? "delete" : "add"](id);
        draw();
      },
    });
  const postRow = (each) =>
    h(
      "li.stack",
      h(
        "div.row",
        tick("posts", each.id, `Include post ${each.id}`),
        label(each),
        h("span.push"),
        ruling(each),
        clues({ ...each, groups: [] }),
      ),
      excerpt(each.excerpt),
    );
  const accountRow = (each) =>
    h(
      "li.row",
      tick("accounts", each.account, `Include account ${short(each.account)}`),
      h("code", short(each.account)),
      h("span.small.soft", `${count(each.in_incident)} of its ${count(each.reports, "report")}`),
      h("span.push"),
      record(each),
    );
  const part = (name, rows) => h("section.card.stack", h("h2", name), h("ul.listing", rows));

  function draw() {
    const more = () => load((pages += 1));
    put(
      root,
      heading("h1", title(shown), `Since ${moment(shown.since)}.`, pill(...STATES[shown.state])),
      h(
        "section.card.stack",
        shown.state === "open" ? [h("p", LEADS[shown.kind]), remedies()] : progress(),
      ),
      h(
        "div.columns",
        part(count(shown.posts, "post"), shown.cases.map(postRow)),
        shown.accounts > 0 &&
          part(count(shown.accounts, "account"), shown.participants.map(accountRow)),
      ),
      shown.next && h("div", button("", "Show more", more)),
    );
  }

  const drawIfChanged = onChange(draw);
  return { refresh: load };
}
