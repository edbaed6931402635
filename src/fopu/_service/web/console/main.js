import { get, Refused, storedKey, storeKey } from "./api.js";
import { connectors } from "./connectors.js";
import { h, heading, put, toast } from "./dom.js";
import { count } from "./format.js";
import { incidents } from "./incidents.js";
import { overview } from "./overview.js";
import { reporters } from "./reporters.js";
import { review } from "./review.js";
import { rules } from "./rules.js";
import { search as posts } from "./search.js";
import { team } from "./team.js";
import { thresholds } from "./thresholds.js";
import { trial } from "./trial.js";
import { versions } from "./versions.js";

// A view draws itself into the root, and may give a `refresh` to be called with each status.
const VIEWS = new Map(
  Object.entries({
    overview,
    review,
    posts,
    incidents,
    reporters,
    thresholds,
    rules,
    versions,
    team,
    connectors,
    try: trial,
  }),
);
const REFRESH_MILLISECONDS = 2000;
const [main, pulse, who, alarms] = ["view", "pulse", "who", "alarms"].map((id) =>
  document.getElementById(id),
);
let visit = new AbortController();

async function open() {
  visit.abort();
  if (location.hash.startsWith("#key=")) {
    storeKey(new URLSearchParams(location.hash.slice(1)).get("key"));
    history.replaceState(null, "", location.pathname); // so that a copied address holds no key
  }
  const { signal } = (visit = new AbortController());
  const [wanted, search] = location.hash.slice(1).split("?");
  const place = VIEWS.has(wanted) ? wanted : "overview";
  for (const link of document.querySelectorAll("nav a")) {
    if (link.hash === `#${place}`) link.setAttribute("aria-current", "page");
    else link.removeAttribute("aria-current");
  }
  document
    .querySelector("nav [aria-current]")
    .scrollIntoView({ block: "nearest", inline: "center" });
  // Each visit has a root of its own, so that a late answer cannot draw over the next view.
  const root = h("div.stack");
  main.replaceChildren(root);
  let view;

  async function refresh() {
    if (!view) {
      const me = await get("v1/me");
      if (signal.aborted) return;
      showName(me);
      const asked = Object.fromEntries(new URLSearchParams(search));
      view = VIEWS.get(place)(root, signal, { me, asked });
    }
    const status = await get("v1/status");
    showStatus(status);
    if (!signal.aborted) await view.refresh?.(status);
  }

  while (!signal.aborted) {
    if (!document.hidden) await refresh().catch((error) => signal.aborted || showRefusal(error));
    await new Promise((resolve) => setTimeout(resolve, REFRESH_MILLISECONDS));
  }
}

function showStatus({ ready, learning, model_version, posts_waiting, warnings }) {
  const activity = learning ? (ready ? "Learning" : "Not ready") : "Not learning";
  const text = `${activity} · version ${model_version} · ${count(posts_waiting)} waiting`;
  showPulse(text, learning && ready);
  const open = warnings.filter((each) => each.incident).length;
  Object.assign(alarms, { textContent: open, hidden: !open });
}

function showRefusal(error) {
  if (!(error instanceof Refused)) throw error;
  if ([401, 403].includes(error.status)) askForKey();
  else showPulse(error.message, false);
}

function showPulse(text, well) {
  pulse.textContent = text;
  pulse.classList.toggle("unwell", !well);
}

function showName({ name }) {
  const signOut = () => {
    visit.abort(); // first, so that the view can still let go of its post
    storeKey("");
    open();
  };
  put(who, storedKey() && [h("span", name), h("button.quiet", { onclick: signOut }, "Sign out")]);
}

function askForKey() {
  visit.abort();
  showPulse("", true);
  put(who);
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
    heading(
      "h1",
      "Enter a key",
      "A moderator's key, or an admin's. It is kept in this tab only. If none was set, fopu serve printed a link that signs you in.",
    ),
    field,
    storedKey() && h("p.small.refused", { role: "alert" }, "That key does not open the console."),
    h("button.primary", "Open the console"),
  );
  put(main, form);
  field.focus();
}

addEventListener("hashchange", () => {
  open();
  main.focus({ preventScroll: true });
  scrollTo(0, 0);
});
addEventListener("keydown", (event) => {
  if (event.key !== "/" || event.target.matches("input, textarea")) return;
  event.preventDefault();
  location.hash = "posts";
});
addEventListener("unhandledrejection", ({ reason }) => toast(reason.message));
open();
