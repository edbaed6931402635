export const count = (number, noun) =>
  number.toLocaleString("en") + (noun ? ` ${noun}${number === 1 ? "" : "s"}` : "");

export const spoken = (name) => name.replaceAll("_", " ");

/** Enough of an account's salted id to tell it from the others. */
export const short = (account) => account.slice(0, 10);

export const capital = (text) => text.charAt(0).toUpperCase() + text.slice(1);

export const percent = (share, digits = share < 0.1 ? 1 : 0) =>
  share === null ? "–" : `${(100 * share).toFixed(digits)}%`;

// Only a verdict makes a score certain, so rounding must not.
export const chance = (score) => (score >= 0.995 && score < 1 ? ">99%" : percent(score));

export function signed(number, digits) {
  const size = Math.abs(number).toFixed(digits);
  return Number(size) === 0 ? size : `${number < 0 ? "−" : "+"}${size}`;
}

export const points = (gap, digits = Math.abs(gap) < 0.1 ? 1 : 0) =>
  gap === null ? "–" : signed(100 * gap, digits);

export const range = ({ low, high }, show) => (low === null ? "" : `${show(low)} to ${show(high)}`);

/** The time of day for today's moments, and the date for others. */
export function moment(time) {
  const date = new Date(time);
  const today = date.toDateString() === new Date().toDateString();
  const year = date.getFullYear() === new Date().getFullYear() ? undefined : "numeric";
  const parts = today ? { second: "2-digit" } : { month: "short", day: "numeric", year };
  return date.toLocaleString("en", {
    hour: "2-digit",
    minute: "2-digit",
    hourCycle: "h23",
    ...parts,
  });
}
