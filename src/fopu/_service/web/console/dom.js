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

export const put = (parent, ...children) => parent.replaceChildren(...present(children));

export const heading = (level, title, lead, ...controls) =>
  h("div.heading", h("div", h(level, title), h("p", lead)), controls);

export const empty = (title, message, ...more) =>
  h("section.card.empty", h("h2", title), h("p", message), more);

export const pill = (text, tone = "") => h(`span.pill.${tone}`, text);

export function segments(label, options, chosen, choose) {
  const buttons = Object.entries(options).map(([value, text]) =>
    h("button", { "aria-pressed": String(value === chosen), onclick: () => choose(value) }, text),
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
