// The API reference, drawn from the service's OpenAPI description.

import { get, send, storedKey, storeKey } from "./api.js";
import { h, heading, pill, put } from "./dom.js";

const api = await get("openapi.json");

const resolve = (schema) =>
  schema.$ref
    ? { ...api.components.schemas[schema.$ref.split("/").pop()], ...schema, $ref: null }
    : schema;
const choices = (schema) =>
  (schema.anyOf ?? schema.oneOf)?.map(resolve).filter((each) => each.type !== "null");
const prose = (text = "") =>
  text.split("`").map((part, place) => (place % 2 ? h("code", part) : part));

function typeOf(given) {
  const schema = resolve(given);
  const values = schema.enum ?? (schema.const && [schema.const]);
  if (values) return values.map((value) => JSON.stringify(value)).join(" | ");
  if (choices(schema)) return choices(schema).map(typeOf).join(" or ");
  if (schema.items) return `list of ${typeOf(schema.items)}`;
  return schema.format ?? schema.type ?? "any";
}

function fields(given) {
  const schema = resolve(given);
  const item = (name, kind, each) =>
    h(
      "li",
      h("code", name),
      h("span", kind && h("span.kind", kind), prose(resolve(each).description)),
      fields(each),
    );
  if (schema.oneOf)
    return h(
      "ul.fields",
      choices(schema).map((each) => item(each.title, "", each)),
    );
  if (schema.anyOf) return fields(choices(schema)[0]);
  if (schema.items) return fields(schema.items);
  if (schema.additionalProperties?.$ref)
    return h("ul.fields", item("‹name›", "object", schema.additionalProperties));
  if (!schema.properties) return null;
  const kind = (name, each) => typeOf(each) + (schema.required?.includes(name) ? "" : ", optional");
  return h(
    "ul.fields",
    Object.entries(schema.properties).map(([name, each]) => item(name, kind(name, each), each)),
  );
}

function trial(method, path, request) {
  const address = h("input", { value: path.replace("{number}", "1"), "aria-label": "Path" });
  const example = request && JSON.stringify(resolve(request).examples?.[0] ?? {}, null, 2);
  const body =
    example && h("textarea", { rows: example.split("\n").length, "aria-label": "Body" }, example);
  const answer = h("pre", { hidden: "" });
  async function onclick() {
    const response = await send(method, `.${address.value}`, body?.value);
    const kind = response.headers.get("content-type");
    const content = kind.includes("json")
      ? JSON.stringify(await response.json(), null, 2)
      : kind.includes("text")
        ? await response.text()
        : "(a file)";
    answer.textContent = `${response.status} ${response.statusText}\n${content}`;
    answer.hidden = false;
  }
  return [
    h("h3", "Try it on this service"),
    address,
    body,
    h("div", h("button.primary", { onclick }, "Send")),
    answer,
  ];
}

function operation({ method, path, description, parameters = [], requestBody, responses }) {
  const [gist, ...more] = description.split(/(?<=\.)\s+/);
  const request = requestBody?.content["application/json"].schema;
  const [[status, success], ...failures] = Object.entries(responses);
  const answer = success.content?.["application/json"]?.schema;
  const properties = Object.fromEntries(parameters.map(({ name, schema }) => [name, schema]));
  const required = parameters.filter((each) => each.required).map((each) => each.name);
  return h(
    "details.card.operation",
    h(
      "summary",
      pill(method, method === "GET" ? "" : "good"),
      h("code", path),
      h("span.small.soft", prose(gist)),
    ),
    h(
      "div.stack",
      more.length > 0 && h("p", prose(more.join(" "))),
      parameters.length > 0 && h("div", h("h3", "Parameters"), fields({ properties, required })),
      request &&
        h(
          "div",
          h("h3", "Request"),
          h("p.small.soft", resolve(request).description),
          fields(request),
        ),
      answer && h("div", h("h3", `Response ${status}`), fields(answer)),
      h(
        "div.small.soft",
        failures.map(([code, failure]) => h("p", `${code}: ${failure.description}`)),
      ),
      trial(method, path, request),
    ),
  );
}

const operations = Object.entries(api.paths).flatMap(([path, methods]) =>
  Object.entries(methods).map(([method, details]) => ({
    path,
    method: method.toUpperCase(),
    ...details,
  })),
);
const sections = [...new Set(operations.map((each) => each.tags[0]))].map((tag) =>
  h(
    "section.stack.operations",
    h("h2", tag),
    operations.filter((each) => each.tags[0] === tag).map(operation),
  ),
);
const [lead, ...notes] = api.info.description.split("\n\n");
const key = {
  type: "password",
  autocomplete: "current-password",
  "aria-label": "Key",
  placeholder: "Key for trying requests, if the service needs one",
};
put(
  document.getElementById("view"),
  h(
    "div.stack.narrow",
    heading("h1", "API", lead, h("a.small", { href: "openapi.json" }, "openapi.json")),
    notes.map((note) => h("p", prose(note))),
    h(
      "form",
      { onsubmit: (event) => event.preventDefault() },
      h("input", { ...key, value: storedKey(), oninput: ({ target }) => storeKey(target.value) }),
    ),
    sections,
  ),
);
