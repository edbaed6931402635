import { get, Refused, storedKey, storeKey } from "./api.js";
import { connectors } from "./connectors.js";
import { h, heading, put, toast } from "./dom.js";
import { count } from "./format.js";
import { overview } from "./overview.js";
import { review } from "./review.js";
import { trial } from "./trial.js";
import { versions } from "./versions.js";

// A view draws itself into the root, and may give a `refresh` to be called with each status.
const VIEWS = new Map([
  ["#overview", overview],
  ["#try", trial],
  ["#review", review],
  ["#versions", versions],
  ["#connectors", connectors],
]);
const REFRESH_MILLISECONDS = 2000;
const root = document.getElementById("view");
const pulse = document.getElementById("pulse");
let visit = new AbortController();

async function open() {
  visit.abort();
  const { signal } = (visit = new AbortController());
  const place = VIEWS.has(location.hash) ? location.hash : "#overview";
  for (const link of document.querySelectorAll("nav a")) {
    if (link.hash === place) link.setAttribute("aria-current", "page");
    else link.removeAttribute("aria-current");
  }
  put(root);
  const view = VIEWS.get(place)(root, signal);
  while (!signal.aborted) {
    if (!document.hidden) await refresh(view, signal);
    await new Promise((resolve) => setTimeout(resolve, REFRESH_MILLISECONDS));
  }
}

async function refresh(view, signal) {
  try {
    const status = await get("v1/status");
    const activity = status.learning ? "Learning" : "Not learning";
    showPulse(
      `${activity} · version ${status.model_version} · ${count(status.posts_waiting)} waiting`,
      status.learning,
    );
    if (!signal.aborted) await view.refresh?.(status);
  } catch (error) {
    if (!(error instanceof Refused)) throw error;
    if (signal.aborted) return;
    if ([401, 403].includes(error.status)) askForKey();
    else showPulse(error.message, false);
  }
}

function showPulse(text, well) {
  pulse.textContent = text;
  pulse.classList.toggle("unwell", !well);
}

function askForKey() {
  visit.abort();
  showPulse("", true);
  const field = h("input", {
    type: "password",
    "aria-label": "Key",
    autocomplete: "current-password",
    required: "",
  });
  const onsubmit = (event) => {
    event.preventDefault();
    storeKey(field.value);
    open();
  };
  const form = h(
    "form.card.stack.sign-in",
    { onsubmit },
    heading("h1", "Enter a key", "FOPU_ADMIN_KEY or FOPU_API_KEY. It is kept in this tab only."),
    field,
    storedKey() && h("p.small.refused", { role: "alert" }, "That key does not open the console."),
    h("button.primary", "Open the console"),
  );
  put(root, form);
  field.focus();
}

addEventListener("hashchange", open);
addEventListener("unhandledrejection", ({ reason }) => toast(reason.message));
open();
