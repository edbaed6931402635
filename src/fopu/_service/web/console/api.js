// The key stays in this tab and travels in a header. With no cookie, no other site can use it.

export class Refused extends Error {
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

export const storedKey = () => sessionStorage.getItem("fopu-key") ?? "";
export const storeKey = (key) => sessionStorage.setItem("fopu-key", key.trim());

export async function request(method, path, body, options = {}) {
  // A header cannot hold such characters, so no key does.
  if (/[^ -~]/.test(storedKey())) throw new Refused(401, "That is no key.");
  const headers = { Authorization: `Bearer ${storedKey()}`, "Content-Type": "application/json" };
  const sent = { method, headers, body: body && JSON.stringify(body), ...options };
  const response = await fetch(path, sent).catch(() => {
    throw new Refused(0, "The service does not answer.");
  });
  if (response.ok) return response;
  const problem = await response.json().catch(() => ({ detail: response.statusText }));
  const isMalformed = [413, 422].includes(response.status);
  throw new Refused(response.status, isMalformed ? plainly(problem.detail) : problem.detail);
}

/** The service names a bad value by its path in the JSON, which nobody at the console wrote. */
function plainly(detail) {
  const said = detail
    .replace(/^[\w.]+: /, "")
    .replace(/^(String|Input|Value|List)\b/, "It")
    .replace(/ after validation.*/, "");
  return `That cannot be used. ${said[0].toUpperCase()}${said.slice(1).replace(/\.?$/, ".")}`;
}

/** The values that are given, as a query. */
export const query = (values) =>
  new URLSearchParams(Object.entries(values).filter(([, value]) => (value ?? "") !== ""));

export const get = async (path, values) =>
  (await request("GET", values ? `${path}?${query(values)}` : path)).json();
export const post = async (path, body) => (await request("POST", path, body)).json();
