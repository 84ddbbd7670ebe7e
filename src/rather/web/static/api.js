// Version 1 of the HTTP API. A failure has the reply's `status`, or 0 if there was no reply.

const TIMEOUT = 10_000;

/** The path with this tab's run and rater, by which the server picks among the browser's cookies. */
export const named = (path) => path + (path.includes("?") ? location.search.replace("?", "&") : location.search);

export const randomKey = () => crypto.getRandomValues(new Uint32Array(4)).join("-");

export async function api(method, path, body) {
  let response, reply;
  try {
    response = await fetch(named(`/api/v1${path}`), {
      method,
      headers: { "Content-Type": "application/json" },
      body: JSON.stringify(body),
      signal: AbortSignal.timeout(TIMEOUT),
    });
    reply = response.status === 204 ? null : await response.json();
  } catch {
    throw Object.assign(new Error("The server cannot be reached."), { status: 0 });
  }
  if (!response.ok) throw Object.assign(new Error(reply.detail), { status: response.status });
  return reply;
}
