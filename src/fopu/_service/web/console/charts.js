// Shapes are placed in percent, so a chart fills any width while its text keeps its size.

import { svg } from "./dom.js";
import { moment, range } from "./format.js";

const STEPS = [0.01, 0.02, 0.05, 0.1, 0.2, 0.3, 0.5, 0.8, 1];
const roundUp = (size) => STEPS.find((step) => step >= size) ?? 1;
const clamp = (value) => Math.min(100, Math.max(0, value));

/** Limits that hold every estimate and the last intervals. Early, wider ones are cut off. */
export function limitsOf(series, tolerance) {
  const values = series.flatMap((line) => [
    ...line.map((point) => point.estimate),
    line.at(-1)?.low ?? 0,
    line.at(-1)?.high ?? 0,
  ]);
  const reach = roundUp(Math.max(2 * (tolerance ?? 0), ...values.map(Math.abs)));
  return [tolerance === undefined ? 0 : -reach, reach];
}

/** One gap with its interval, against zero and the tolerated band. */
export function whisker({ estimate, low, high }, [least, most], tolerance) {
  const at = (value) => clamp((100 * (value - least)) / (most - least));
  const x = (value) => `${at(value)}%`;
  const width = `${at(tolerance) - at(-tolerance)}%`;
  return svg(
    "svg",
    { class: "plot", "aria-hidden": "true" },
    svg("rect", { class: "tolerance", x: x(-tolerance), width, height: "100%" }),
    svg("line", { class: "grid", x1: 0, x2: "100%", y1: "50%", y2: "50%" }),
    svg("line", { class: "zero", x1: x(0), x2: x(0), y1: 0, y2: "100%" }),
    svg("line", { class: "whisker", x1: x(low), x2: x(high), y1: "50%", y2: "50%" }),
    svg("circle", { class: "point", cx: x(estimate), cy: "50%", r: 5 }),
  );
}

/** An estimate over time, inside the band of its interval. */
export function trend(
  line,
  { label, times: [first, last], limits: [least, most], show, tolerance, axes },
) {
  const x = (time) => (last > first ? (100 * (time - first)) / (last - first) : 100);
  const y = (value) => clamp((100 * (most - value)) / (most - least));
  const path = (points, part) =>
    points.map((point) => `${x(point.time)},${y(point[part])}`).join(" ");
  const outline = `${path(line, "high")} ${path([...line].reverse(), "low")}`;
  const level = (value) => [
    svg("line", {
      class: value ? "grid" : "zero",
      x1: 0,
      x2: "100%",
      y1: `${y(value)}%`,
      y2: `${y(value)}%`,
    }),
    svg("text", { x: -8, y: `${y(value)}%`, dy: 4, "text-anchor": "end" }, show(value, 0)),
  ];
  const hover = (point, place) => {
    const [left, right] = [place - 1, place + 1].map((near) =>
      x((point.time + (line[near] ?? point).time) / 2),
    );
    const title = `${moment(point.time)}: ${show(point.estimate)} (${range(point, show)})`;
    return svg(
      "rect",
      { class: "hover", x: `${left}%`, width: `${right - left}%`, height: "100%" },
      svg("title", {}, title),
    );
  };
  const end = line.at(-1);
  return svg(
    "svg",
    { class: "plot", role: "img", "aria-label": label },
    tolerance > 0 &&
      svg("rect", {
        class: "tolerance",
        y: `${y(tolerance)}%`,
        width: "100%",
        height: `${y(-tolerance) - y(tolerance)}%`,
      }),
    axes && [
      [least, (least + most) / 2, most].map(level),
      svg("text", { y: "100%", dy: 17 }, moment(first)),
      svg("text", { x: "100%", y: "100%", dy: 17, "text-anchor": "end" }, moment(last)),
    ],
    svg(
      "svg",
      { viewBox: "0 0 100 100", preserveAspectRatio: "none", width: "100%", height: "100%" },
      svg("polygon", { class: "band", points: outline }),
      svg("polyline", { class: "trend", points: path(line, "estimate") }),
    ),
    end &&
      svg("circle", { class: "point", cx: `${x(end.time)}%`, cy: `${y(end.estimate)}%`, r: 4 }),
    line.map(hover),
  );
}
