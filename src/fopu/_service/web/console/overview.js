import { get } from "./api.js";
import { limitsOf, trend, whisker } from "./charts.js";
import { empty, h, heading, pill, put, segments } from "./dom.js";
import { capital, count, percent, points, range } from "./format.js";

const TILES = [
  ["flag_rate", "Flagged", "of all posts"],
  ["precision", "Precision", "of flagged posts break the rules"],
  ["tpr", "Recall", "of abuse is flagged"],
  ["prevalence", "Prevalence", "of all posts break the rules"],
  ["report_rate", "Report rate", "of abuse gets reported"],
];
const MEASURES = {
  "gaps.fpr": "Harmless flagged, gap",
  "gaps.tpr": "Abuse caught, gap",
  "rates.fpr": "Harmless flagged",
  "rates.tpr": "Abuse caught",
  "rates.flag_rate": "All flagged",
};
const GAPS = { fpr: "Harmless posts flagged (FPR gap)", tpr: "Abuse caught (TPR gap)" };
const VERDICTS = {
  gap: ["Gap", "bad"],
  "no gap": ["No gap", "good"],
  "cannot tell": ["Cannot tell"],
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
      figures.querySelector("[aria-pressed=true]").focus();
    };
    put(
      figures,
      heading("h1", "Overview", latest ? scope(latest) : "Nothing has been learned yet."),
      status.warnings.length > 0 &&
        h(
          "ul.warnings",
          status.warnings.map((each) => h("li", each.message)),
        ),
      latest
        ? h(
            "div.tiles",
            TILES.map((each) => tile(history, ...each)),
          )
        : waiting(),
      latest &&
        Object.keys(latest.groups).length > 0 && [
          groups(latest),
          overTime(history, measure, choose),
        ],
    );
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

function scope({ rows, reports, labelled, hidden }) {
  const evidence = `${count(reports)} reports${labelled ? ` and ${count(labelled)} verdicts` : ""}`;
  const left = hidden ? ` ${count(hidden)} were hidden before they could be reported.` : "";
  return `The last ${count(rows)} posts, estimated from ${evidence}. Ranges are 95% intervals.${left}`;
}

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

function tile(history, name, title, meaning) {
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
    h("p.small.soft", now.estimate === null ? "cannot be measured yet" : meaning),
    trend(line, {
      label: `${title} over time`,
      times: span(history),
      limits: limitsOf([line]),
      show: percent,
    }),
  );
}

function groups({ groups, tolerance }) {
  const gap = (group, name) => {
    const [found, cell] = [group.gaps[name], { "data-title": GAPS[name] }];
    if (found.estimate === null) return h("td.small.soft.wide", cell, "Too little evidence");
    const limits = limitsOf(
      Object.values(groups).map((each) => [each.gaps[name]]),
      tolerance,
    );
    const figures = h(
      "span",
      points(found.estimate),
      " ",
      h("span.small.soft", `(${range(found, (end) => points(end, 0))})`),
    );
    return h("td.wide", cell, h("div.gap", whisker(found, limits, tolerance), figures));
  };
  const rows = Object.entries(groups).map(([name, group]) =>
    h(
      "tr",
      h("th", { scope: "row" }, capital(name)),
      h("td", { title: group.reason }, pill(...VERDICTS[group.verdict])),
      h("td.number", count(group.rows)),
      h("td.number", percent(group.rates.flag_rate.estimate, 1)),
      Object.keys(GAPS).map((name) => gap(group, name)),
    ),
  );
  const columns = h(
    "tr",
    h("th", "Group"),
    h("th", "Verdict"),
    h("th.number", "Posts"),
    h("th.number", "Flagged"),
    Object.values(GAPS).map((title) => h("th.wide", title)),
  );
  const lead = `Percentage points above or below all other posts. The grey band is the tolerance, ${100 * tolerance} points each way.`;
  return h(
    "section.card.stack",
    heading(
      "h2",
      "Gaps by group",
      lead,
      h("a.small", { href: "#review" }, "Narrow these by reviewing"),
    ),
    h("div.scroll", h("table.groups", h("thead", columns), h("tbody", rows))),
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
