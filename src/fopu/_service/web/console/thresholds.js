import { get, post, request } from "./api.js";
import { button, choice, confirmed, h, heading, put, table, toast } from "./dom.js";
import { capital, count, percent, spoken } from "./format.js";

// Each kind of aim: its wording, its unit, and a value to start from.
const AIMS = {
  score: ["Above a score of", "%", { review: 0.5, hide: 0.95 }],
  precision: ["At a precision of", "%", { review: 0.7, hide: 0.95 }],
  share: ["The worst", "% of posts", { review: 0.05, hide: 0.01 }],
  reviews_per_day: ["A budget of", "reviews a day", { review: 50 }],
};
const ROLES = { review: ["Send to review", "As trained"], hide: ["Hide", "Nothing"] };
const PREVIEW_MILLISECONDS = 300;

const above = (score) => (score === null || score >= 1 ? "nothing" : `above ${percent(score, 1)}`);
const scale = (kind) => (kind === "reviews_per_day" ? 1 : 100);

export function thresholds(root, _, { me }) {
  const [editor, effects] = [h("section.card.stack"), h("div.stack", { "aria-live": "polite" })];
  let stored; // the categories in force
  let draft; // by reason; null stands for every reason that has none of its own
  let reasons;
  let timer;
  let previewed; // the last answer

  const wanted = () =>
    [...draft.values()].filter((it) => it.reason !== null || it.review || it.hide);
  const changed = () => JSON.stringify(wanted()) !== JSON.stringify(stored);

  function start({ categories, reasons: known }) {
    reasons = known;
    draft = new Map([[null, { reason: null, review: null, hide: null }]]);
    for (const each of structuredClone(categories))
      if (each.reason === null || reasons.includes(each.reason)) draft.set(each.reason, each);
    stored = structuredClone(wanted());
    return edited();
  }

  function edited() {
    const own = (reason) => () => {
      if (!draft.delete(reason)) draft.set(reason, { ...structuredClone(draft.get(null)), reason });
      edited();
    };
    const shared = reasons.length ? "Every reason without its own" : "All posts";
    const category = (reason) =>
      h(
        "div.category",
        h(
          "div",
          h("h2", reason ? capital(spoken(reason)) : shared),
          reason &&
            button(
              "quiet",
              draft.has(reason) ? "Use the shared" : "Set its own",
              own(reason),
              reason,
            ),
        ),
        draft.has(reason) && Object.keys(ROLES).map((role) => control(draft.get(reason), role)),
      );
    put(editor, [null, ...reasons].map(category));
    return preview();
  }

  function control(category, role) {
    const [title, none] = ROLES[role];
    const name = category.reason ? `${title}, ${spoken(category.reason)}` : title;
    const aim = category[role];
    const kinds = Object.entries(AIMS).filter(([, [, , first]]) => role in first);
    const options = [["", none], ...kinds.map(([kind, [text]]) => [kind, text])];
    if (aim?.kind === "auto") options.push([aim.kind, "Chosen by the model"]);
    else if (aim && !(aim.kind in AIMS))
      options.push([aim.kind, `At the best ${aim.kind.toUpperCase()}`]);
    const choose = (kind) => {
      category[role] = kind ? { kind, value: AIMS[kind]?.[2][role] ?? null } : null;
      edited();
    };
    const oninput = ({ target }) => {
      aim.value = Number((target.valueAsNumber / scale(aim.kind)).toPrecision(8));
      effects.querySelector("button.primary")?.setAttribute("disabled", "");
      clearTimeout(timer);
      timer = setTimeout(preview, PREVIEW_MILLISECONDS);
    };
    const amount = AIMS[aim?.kind] && [
      h("input.amount", {
        type: "number",
        step: "any",
        "aria-label": `${name}: amount`,
        value: Number((aim.value * scale(aim.kind)).toPrecision(6)),
        oninput,
      }),
      h("span.soft", AIMS[aim.kind][1]),
    ];
    return h(
      "div",
      h("h3", title),
      h("div.row", choice(name, options, aim?.kind ?? "", choose), amount),
    );
  }

  async function preview() {
    const asked = JSON.stringify(wanted());
    const aims = wanted().flatMap((each) =>
      [each.review, each.hide].filter((it) => AIMS[it?.kind]),
    );
    if (!aims.every(({ kind, value }) => value > 0 && (scale(kind) === 1 || value < 1)))
      return put(
        effects,
        h("p.refused", "A percentage lies between 0 and 100, and a budget above 0."),
      );
    const found = await post("v1/thresholds/preview", { categories: wanted() });
    previewed = found;
    if (asked === JSON.stringify(wanted())) put(effects, report(found));
  }

  async function save({ after }) {
    const consequence = `Of recent posts, ${count(after.hide)} would have been hidden before any person saw them.`;
    const hides = wanted().some((each) => each.hide);
    if (hides && !(await confirmed("Hide posts automatically?", consequence, "Save and hide")))
      return;
    await start(await (await request("PUT", "v1/thresholds", { categories: wanted() })).json());
    toast("Saved. It applies from now on, and the queues follow.");
  }

  function report({
    scores,
    shifts,
    posts_per_day: pace,
    dismissed_hidden: wrong,
    model_version,
    unscored,
    unmet,
  }) {
    const [everyone] = shifts;
    const share = (shift, when, outcome) => percent(shift[when][outcome] / (shift.posts || 1), 1);
    const move = (outcome) => (shift) => [
      changed() && h("span.soft", `${share(shift, "before", outcome)} → `),
      share(shift, "after", outcome),
    ];
    const columns = [
      ["Group", (shift) => capital(shift.group ?? "all posts")],
      ["Posts", (shift) => count(shift.posts), "number"],
      ["Allowed", move("allow"), "number"],
      ["To review", move("review"), "number"],
      ["Hidden", move("hide"), "number"],
    ];
    const line = ({ reason, review, hide }) =>
      `${reason ? `${capital(spoken(reason))}: review` : "Review"} ${above(review)}, hide ${above(hide)}. `;
    const daily = (outcome) => count(Math.round((pace * everyone.after[outcome]) / everyone.posts));
    return h(
      "section.card.stack",
      heading(
        "h2",
        changed() ? "What the change would have done" : "What they do to recent posts",
        [
          scores.map(line),
          pace > 0 &&
            everyone.posts > 0 &&
            `At ${count(Math.round(pace))} posts a day, that is ${daily("review")} to review and ${daily("hide")} hidden.`,
        ],
        changed() &&
          h(
            "div.row",
            button("", "Discard", async () => start(await get("v1/thresholds"))),
            me.admin
              ? button("primary", "Save", () => save(everyone))
              : h("span.soft", "An admin can save it."),
          ),
      ),
      unmet.map((why) => h("p.refused", why)),
      scores.some(({ review, hide }) => hide === review && hide < 1) &&
        h("p.refused", "Everything that is flagged would be hidden, and nothing left to review."),
      wrong > 0 &&
        h("p.refused", `It would hide ${count(wrong, "post")} that moderators found fine.`),
      table(columns, shifts),
      h(
        "p.small.soft",
        `From the scores of version ${model_version}, which is served, without verdicts and terms.`,
        unscored > 0 && ` It has yet to score ${count(unscored, "more recent post")}.`,
      ),
    );
  }

  const lead =
    "Where a post goes to review, and where it is hidden. A precision takes effect only as far as reports and reviews can promise it.";
  put(root, heading("h1", "Thresholds", lead), editor, effects);
  async function refresh({ model_version }) {
    if (!draft) await start(await get("v1/thresholds"));
    else if (previewed?.unscored > 0 || previewed?.model_version !== model_version) await preview();
  }
  return { refresh };
}
