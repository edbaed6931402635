// Strings become text nodes and never markup, so a post cannot inject anything.

function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (name === "style")
      Object.entries(value).forEach((rule) => element.style.setProperty(...rule));
    else if (value !== false) element.setAttribute(name, value);
  }
  element.append(...present(children));
  return element;
}

const present = (children) => children.flat(Infinity).filter((child) => child || child === 0);

/** `h("p.small.soft", {title}, ...children)`; the attributes may be left out. */
export function h(selector, ...rest) {
  const [tag, ...classes] = selector.split(".");
  const attributes = rest[0]?.constructor === Object ? rest.shift() : {};
  const element = fill(document.createElement(tag), attributes, rest);
  element.classList.add(...classes.filter(Boolean));
  return element;
}

export const svg = (tag, attributes, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

const CONTROLS = "a, button, input, select, summary, [tabindex]";
const nameOf = (control) =>
  (control.dataset.name ?? control.getAttribute("aria-label") ?? control.textContent)
    .replace(/^Un/, "")
    .toLowerCase();

// A control loses the focus as soon as it is moved into a new tree, before that tree is put in.
let lastFocused = null;
addEventListener("focusin", ({ target }) => (lastFocused = target));

/** Replace the children. The focus goes to the control that takes the focused one's place. */
export function put(parent, ...children) {
  const focused =
    (parent.contains(lastFocused) ||
      children.flat(Infinity).some((it) => it?.contains?.(lastFocused))) &&
    lastFocused;
  parent.replaceChildren(...present(children));
  if (!focused || document.activeElement !== document.body) return;
  const controls = [...parent.querySelectorAll(CONTROLS)];
  const heir = controls.find((each) => nameOf(each) === nameOf(focused));
  (heir ?? parent.closest("main"))?.focus({ preventScroll: true });
}

/** Call `draw` only with a value that differs from the last. */
export function onChange(draw) {
  let last;
  return (value) => last === (last = JSON.stringify(value)) || draw(value);
}

/** One run at a time. The second click of a double one is dropped, since rows may have moved. */
export function once(work) {
  let running = false;
  return async (event) => {
    if (running || event.detail > 1) return;
    running = true;
    try {
      await work(event);
    } finally {
      running = false;
    }
  };
}

/** `of` tells apart buttons with the same text, for those who cannot see their rows. */
export const button = (kind, text, onclick, of) =>
  h(
    `button.${kind}`,
    { onclick: once(onclick), "aria-label": of ? `${text}, ${of}` : false },
    text,
  );

export function choice(label, options, chosen, choose = () => {}) {
  const option = ([value, text]) => h("option", { value, selected: value === chosen }, text);
  const onchange = ({ target }) => choose(target.value);
  return h("select", { "aria-label": label, onchange }, options.map(option));
}

export function form(fields, submit) {
  const send = once(submit);
  const onsubmit = (event) => {
    event.preventDefault();
    send(event);
  };
  const onclick = (event) =>
    event.detail > 1 && event.target.matches("button") && event.preventDefault();
  return h("form.row", { onsubmit, onclick }, fields);
}

/** Each column is a title, a function of a row, and a class. On a phone, a row becomes a card. */
export function table(columns, rows, note = () => null) {
  const title = ([text, , kind = ""]) => h(`${text ? "th" : "td"}.${kind}`, text);
  const cell = (row, [text, show, kind = ""], place) =>
    place
      ? h(`td.${kind}`, { "data-title": text }, show(row))
      : h("th", { scope: "row" }, show(row));
  const lines = rows.map((row) => [
    h(
      "tr",
      columns.map((column, place) => cell(row, column, place)),
    ),
    note(row) && h("tr.note", h("td", { colspan: columns.length }, note(row))),
  ]);
  return h("table.folding", h("thead", h("tr", columns.map(title))), h("tbody", lines));
}

export const heading = (level, title, lead, ...controls) =>
  h("div.heading", h("div", h(level, title), h("p", lead)), controls);

export const empty = (title, message, ...more) =>
  h("section.card.empty", h("h2", title), h("p", message), more);

export const pill = (text, tone = "") => h(`span.pill.${tone}`, text);

export function segments(label, options, chosen, choose) {
  const buttons = Object.entries(options).map(([value, text]) =>
    h(
      "button",
      {
        "aria-pressed": String(value === chosen),
        "data-name": value,
        onclick: () => choose(value),
      },
      text,
    ),
  );
  return h("div.segments", { role: "group", "aria-label": label }, buttons);
}

let toastTimer;
export function toast(message) {
  const box = document.getElementById("toast");
  box.textContent = message;
  box.hidden = false;
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => (box.hidden = true), 6000);
}

/** Ask before something that is hard to undo. */
export function confirmed(question, consequence, action) {
  return new Promise((resolve) => {
    const button = (selector, text, value) =>
      h(selector, { onclick: () => dialog.close(value) }, text);
    const choices = h(
      "div.row",
      button("button.push", "Cancel", ""),
      button("button.primary", action, "yes"),
    );
    const dialog = h(
      "dialog.card",
      h("div.stack", h("h2", question), h("p.soft", consequence), choices),
    );
    dialog.addEventListener("close", () => {
      dialog.remove();
      resolve(dialog.returnValue === "yes");
    });
    document.body.append(dialog);
    dialog.showModal();
  });
}
