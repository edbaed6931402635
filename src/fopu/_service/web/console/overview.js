import { get } from "./api.js";
import { limitsOf, trend, whisker } from "./charts.js";
import { empty, h, heading, pill, put, segments } from "./dom.js";
import { capital, count, percent, points, range } from "./format.js";

const TILES = [
  ["flag_rate", "Posts flagged"],
  ["precision", "Flags that are right"],
  ["tpr", "Abuse caught"],
  ["prevalence", "Posts that are abusive"],
  ["report_rate", "Abuse that is reported"],
];
const MEASURES = {
  "gaps.fpr": "Harmless flagged, gap",
  "gaps.tpr": "Abuse caught, gap",
  "rates.fpr": "Harmless flagged",
  "rates.tpr": "Abuse caught",
  "rates.flag_rate": "All flagged",
};
const QUESTIONS = { false_flags: "False flags", missed_abuse: "Missed abuse" };
const VERDICTS = {
  gap: ["Gap", "bad"],
  "no gap": ["No gap", "good"],
  "cannot tell": ["Cannot tell"],
};
const OVERRULERS = {
  verdict: "verdicts on copies",
  review_term: "review terms",
  harmless_term: "harmless terms",
  quote: "quotes that match no post",
};

export function overview(root) {
  const figures = h("div.stack");
  const assumptions = h("ul");
  const fine = h(
    "details.assumptions.small.soft",
    h("summary", "What these figures assume"),
    assumptions,
  );
  let measure = "gaps.fpr";
  let shown;

  function draw() {
    const { status, history } = JSON.parse(shown);
    const latest = history.at(-1);
    const choose = (chosen) => {
      measure = chosen;
      draw();
    };
    const opened = [...figures.querySelectorAll("details[open] summary")].map(
      (it) => it.textContent,
    );
    put(
      figures,
      heading("h1", "Overview", latest ? scope(latest) : "Nothing has been learned yet."),
      status.warnings.length > 0 && h("ul.warnings", status.warnings.map(warning)),
      latest?.words && headline(latest.words),
      latest
        ? h(
            "div.tiles",
            TILES.map((each) => tile(history, ...each)),
          )
        : waiting(),
      latest &&
        Object.keys(latest.groups).length > 0 && [
          latest.words && groups(latest),
          overTime(history, measure, choose),
        ],
    );
    for (const each of figures.querySelectorAll("details"))
      each.open = opened.includes(each.firstChild.textContent);
    put(
      assumptions,
      latest?.assumptions.map((each) => h("li", each)),
    );
    fine.hidden = !latest;
  }

  put(root, figures, fine);
  return {
    async refresh({ warnings }) {
      // While the database is down, the warning that says so must still show.
      const { history } = await get("v1/audit").catch(() => JSON.parse(shown ?? '{"history": []}'));
      const fresh = JSON.stringify({ status: { warnings }, history });
      if (fresh === shown) return;
      shown = fresh;
      draw();
    },
  };
}

function scope({ rows, versions, overruled, misled }) {
  const [first, last] = versions ?? [];
  const by = first === last ? `version ${last}` : `versions ${first} to ${last}`;
  const turned = Object.entries(overruled).map(
    ([cause, posts]) => `${count(posts)} by ${OVERRULERS[cause]}`,
  );
  return [
    `The model's own flags on the last ${count(rows)} posts${versions ? `, as ${by} gave them when each came` : ""}.`,
    turned.length > 0 && ` Apart from these, rules turned some outcomes: ${turned.join(", ")}.`,
    misled > 0 && ` Left out are ${count(misled, "post")} that came under a brigade, since undone.`,
  ];
}

const warning = ({ message, advice, incident, signs }) =>
  h(
    "li",
    h(
      "div",
      h("p", message),
      h(
        "p.soft",
        advice,
        " ",
        incident && h("a", { href: `#incidents?number=${incident}` }, "Open the incident"),
      ),
      signs.length > 0 &&
        h(
          "details.soft",
          h("summary", `${count(signs.length, "more sign")} of it`),
          signs.map((sign) => h("p", sign)),
        ),
    ),
  );

const headline = ({ headline, summary, basis, caveat, next_step: step }) =>
  h(
    "section.card.headline",
    h("h2", headline),
    summary.map((sentence) => h("p", sentence)),
    step && h("p", step, " ", h("a", { href: "#review?queue=sample" }, "Open the audit sample")),
    h("p.small.soft", basis, " ", caveat),
  );

const waiting = () =>
  empty("Waiting for posts", [
    "Send posts and reports to ",
    h("a", { href: "docs" }, "/v1/events"),
    ". A post appears here once it has had time to be reported.",
  ]);

const span = (history) => [history[0], history.at(-1)].map((audit) => Date.parse(audit.created));

const lineOf = (history, pick) =>
  history
    .map((audit) => ({ time: Date.parse(audit.created), ...pick(audit) }))
    .filter((point) => typeof point.estimate === "number");

function tile(history, name, title) {
  const now = history.at(-1).overall[name];
  const line = lineOf(history, (audit) => audit.overall[name]);
  return h(
    "section.card.tile",
    h("h2", title),
    h(
      "p.reading",
      h("span.figure", percent(now.estimate)),
      h("span.small.soft", range(now, percent)),
    ),
    now.estimate === null && h("p.small.soft", "cannot be measured yet"),
    line.length > 1 &&
      trend(line, {
        label: `${title} over time`,
        times: span(history),
        limits: limitsOf([line]),
        show: percent,
      }),
  );
}

function groups({ groups, tolerance, words }) {
  const answer = (group, question) => {
    const { verdict, gap } = group.answers[question];
    const limits = limitsOf(
      Object.values(groups).map((each) => [each.answers[question].gap]),
      tolerance,
    );
    const figures = h(
      "span",
      points(gap.estimate),
      " ",
      h("span.small.soft", `(${range(gap, (end) => points(end, 0))})`),
    );
    return h(
      "td.wide",
      { "data-title": QUESTIONS[question] },
      h(
        "div.gap",
        h(
          "span",
          verdict === "gap" && gap.estimate < 0 ? pill("Fares better") : pill(...VERDICTS[verdict]),
        ),
        gap.estimate !== null && [whisker(gap, limits, tolerance), figures],
      ),
    );
  };
  const reasons = (name) =>
    h(
      "div",
      h("h3", capital(name)),
      Object.values(groups[name].answers).map((each) =>
        h("p", [each.finding, each.reason, each.caveat, each.next_step].filter(Boolean).join(" ")),
      ),
    );
  const rows = words.worst_first.map((name) =>
    h(
      "tr",
      h("th", { scope: "row" }, capital(name)),
      h("td.number", count(groups[name].rows)),
      h("td.number", percent(groups[name].rates.flag_rate.estimate, 1)),
      Object.keys(QUESTIONS).map((question) => answer(groups[name], question)),
    ),
  );
  const columns = h(
    "tr",
    h("th", "Group"),
    h("th.number", "Posts"),
    h("th.number", "Flagged"),
    Object.values(QUESTIONS).map((title) => h("th.wide", `${title}, gap in points`)),
  );
  return h(
    "section.card.stack",
    heading(
      "h2",
      "Gaps by group",
      `${words.gap} The grey band is the tolerance, ${100 * tolerance} points each way.`,
    ),
    h("table.groups", h("thead", columns), h("tbody", rows)),
    h(
      "details.small",
      h("summary", "The reason for each verdict"),
      h("div.stack.reasons", words.worst_first.map(reasons)),
    ),
  );
}

function overTime(history, measure, choose) {
  const [kind, name] = measure.split(".");
  const latest = history.at(-1);
  const [show, tolerance] = kind === "gaps" ? [points, latest.tolerance] : [percent];
  const lines = Object.keys(latest.groups).map((group) => [
    capital(group),
    lineOf(history, (audit) => audit.groups[group]?.[kind]?.[name]),
  ]);
  if (kind === "rates") lines.push(["All posts", lineOf(history, (audit) => audit.overall[name])]);
  const options = {
    times: span(history),
    limits: limitsOf(
      lines.map(([, line]) => line),
      tolerance,
    ),
    show,
    tolerance,
    axes: true,
  };
  const charts = lines.map(([title, line]) =>
    h(
      "figure",
      h("figcaption", h("h3", title), h("span.small.soft", show(line.at(-1)?.estimate ?? null))),
      trend(line, { ...options, label: `${MEASURES[measure]} over time: ${title}` }),
    ),
  );
  return h(
    "section.card.stack",
    heading(
      "h2",
      "Over time",
      "Each point audits the posts before it.",
      segments("Measure", MEASURES, measure, choose),
    ),
    h("div.multiples", charts),
  );
}
