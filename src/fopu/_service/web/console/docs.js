import { storedKey } from "./api.js";

const CHANGES_NOTHING = /\/v1\/(score|explain|moderations|thresholds\/preview|reporters\/lookup)$/;

/** "Try it out" is no sandbox: its examples would be stored, and its rollback is a real one. */
function askFirst(request) {
  const { pathname } = new URL(request.url, location.href);
  if ((request.method ?? "GET") === "GET" || CHANGES_NOTHING.test(pathname)) return request;
  if (confirm(`${request.method} ${pathname} changes the live service. Send it?`)) return request;
  return { ...request, signal: AbortSignal.abort(new Error("Not sent.")) };
}

const page = SwaggerUIBundle({
  url: "openapi.json",
  dom_id: "#reference",
  validatorUrl: null,
  requestInterceptor: askFirst,
  onComplete: () => storedKey() && page.preauthorizeApiKey("key", storedKey()),
});
