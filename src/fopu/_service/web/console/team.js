import { get, post, storeKey } from "./api.js";
import {
  button,
  choice,
  confirmed,
  form,
  h,
  heading,
  onChange,
  pill,
  put,
  segments,
  table,
} from "./dom.js";
import { count, moment, percent, short, spoken } from "./format.js";
import { pageOf, quoted } from "./posts.js";

const aim = (it, none) =>
  !it
    ? none
    : `${spoken(it.kind)} ${it.value === null ? "" : it.value < 1 ? percent(it.value, 1) : it.value}`;
const category = ({ reason, review, hide }) =>
  `${reason ? `${spoken(reason)}: ` : ""}review at ${aim(review, "the trained threshold")}, hide ${hide ? `at ${aim(hide)}` : "nothing"}`;
const STEPS = {
  dismiss: "Dismissed",
  uphold: "Upheld",
  mute: "Muted",
  close: "Closed",
  reopen: "Reopened",
};
const SENTENCES = {
  verdict: (_, { upheld, reason }, post) => [
    upheld ? "Upheld " : "Dismissed ",
    post,
    reason && ` for ${reason}`,
  ],
  withdrawal: (_, __, post) => ["Withdrew the verdict on ", post],
  sample: () => "Drew an audit sample",
  thresholds: (_, { after }) =>
    `Set thresholds: ${(after.length ? after : [{}]).map(category).join("; ")}`,
  guidelines: (_, { rules }) =>
    Object.entries(rules)
      .map(([name, rule]) =>
        rule ? `Set the guideline ${name} to “${rule}”` : `Removed the guideline ${name}`,
      )
      .join("; ") || "Changed the entailment model",
  term_added: (term, { list }) => `Added “${term}” to the ${list} terms`,
  term_removed: (term, { list }) => `Removed “${term}” from the ${list} terms`,
  precedent_removed: (_, __, post) => ["Stopped ", post, " from deciding its copies"],
  mute: (account) => `Muted ${short(account)}`,
  unmute: (account) => `Unmuted ${short(account)}`,
  incident: (number, { action, count: size }) =>
    `${STEPS[action]} ${size ? `${count(size)} in ` : ""}incident ${number}`,
  pin: (number) => `Pinned version ${number}`,
  unpin: () => "Unpinned",
  rollback: (number) => `Rolled back to version ${number}`,
  rebuild: () => "Asked for a rebuild",
  import: (number) => `Imported version ${number}`,
  key_issued: (name, { admin }) => `Gave ${name} ${admin ? "an admin's" : "a moderator's"} key`,
  author_deleted: () => "Erased an author",
  key_revoked: (name) => `Revoked the key of ${name}`,
};

const named = ({ subject, excerpt }) =>
  excerpt === null
    ? "a post that is not stored"
    : h("a", { href: pageOf(subject) }, h("bdi", quoted(excerpt)));

export function team(root, _, { me }) {
  const [people, issued, log] = [h("div"), h("div", { role: "status" }), h("section.card.stack")];
  let scope = "all";
  let pages = 1;
  let known = [];

  async function loadLog() {
    const asked = { verdicts: scope === "all" };
    const found = await get("v1/actions", asked);
    for (let page = 1; page < pages && found.next; page++) {
      const { actions, next } = await get("v1/actions", { ...asked, before: found.next });
      found.actions.push(...actions);
      found.next = next;
    }
    showLog({ ...found, scope });
  }

  const showLog = onChange((shown) => {
    const columns = [
      ["When", (each) => h("span.soft", moment(each.at))],
      ["Who", (each) => each.actor],
      ["What", (each) => SENTENCES[each.kind](each.subject, each.detail, named(each)), "wrap"],
    ];
    const choose = (chosen) => loadLog(([scope, pages] = [chosen, 1]));
    put(
      log,
      heading(
        "h2",
        "Log",
        "Who did what, newest first.",
        segments("Show", { all: "Everything", changes: "All but verdicts" }, scope, choose),
      ),
      shown.actions.length ? table(columns, shown.actions) : h("p.soft", "Nothing yet."),
      shown.next &&
        h(
          "div",
          button("", "Show more", () => loadLog((pages += 1))),
        ),
    );
  });

  const showPeople = onChange(({ moderators }) => {
    known = moderators;
    const revoke = async ({ name }) => {
      if (
        await confirmed(
          `Revoke the key of ${name}?`,
          "It stops working at once. Their verdicts stand.",
          "Revoke",
        )
      ) {
        put(issued);
        showPeople(await post("v1/moderators/revoke", { name }));
        await loadLog();
      }
    };
    const columns = [
      ["Name", (each) => each.name],
      ["Role", (each) => (each.admin ? "Admin" : "Moderator")],
      ["Key from", (each) => moment(each.created)],
      [
        "",
        (each) =>
          each.revoked ? pill("Revoked") : button("quiet", "Revoke", () => revoke(each), each.name),
        "number",
      ],
    ];
    put(people, moderators.length > 0 && table(columns, moderators));
  });

  const name = h("input", {
    "aria-label": "Name",
    placeholder: "Name",
    required: "",
    maxlength: 60,
    pattern: "[^\\(\\)]+",
  });
  const role = choice(
    "Role",
    [
      ["", "Moderator"],
      ["admin", "Admin"],
    ],
    "",
  );
  async function issue() {
    const wanted = { name: name.value.trim(), admin: Boolean(role.value) };
    const holder = known.find((each) => each.name === wanted.name && !each.revoked);
    const consequence = `The old key stops working at once${wanted.name === me.name ? ", and it is the one that you are using" : ""}.`;
    if (holder && !(await confirmed(`Replace the key of ${holder.name}?`, consequence, "Replace")))
      return;
    const made = await post("v1/moderators", { ...wanted, replace: Boolean(holder) });
    if (wanted.name === me.name) storeKey(made.key);
    put(
      issued,
      h("p.small", `The key of ${name.value}. It is shown only now.`),
      h("code.key", made.key),
    );
    name.value = "";
    showPeople(made);
    await loadLog();
  }

  const lead =
    "A moderator reviews and deals with incidents. An admin also changes rules, versions and keys.";
  put(
    root,
    heading("h1", "Team", `What you do is logged as ${me.name}.`),
    me.admin &&
      h(
        "section.card.stack",
        heading("h2", "Keys", lead),
        people,
        form([name, role, h("button", "Make a key")], issue),
        issued,
      ),
    log,
  );
  return {
    refresh: () => Promise.all([loadLog(), me.admin && get("v1/moderators").then(showPeople)]),
  };
}
