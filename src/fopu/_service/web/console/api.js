// The key stays in this tab and travels in a header. With no cookie, no other site can use it.

export class Refused extends Error {
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

export const storedKey = () => sessionStorage.getItem("fopu-key") ?? "";
export const storeKey = (key) => sessionStorage.setItem("fopu-key", key.trim());

export function send(method, path, body) {
  const headers = { Authorization: `Bearer ${storedKey()}`, "Content-Type": "application/json" };
  return fetch(path, { method, headers, body });
}

export async function request(method, path, body) {
  const response = await send(method, path, body && JSON.stringify(body)).catch(() => {
    throw new Refused(0, "The service does not answer.");
  });
  if (response.ok) return response;
  const problem = await response.json().catch(() => ({ detail: response.statusText }));
  throw new Refused(response.status, problem.detail);
}

export const get = async (path) => (await request("GET", path)).json();
export const post = async (path, body) => (await request("POST", path, body)).json();
