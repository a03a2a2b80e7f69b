// The token, and the calls that carry it.

const tokenKey = "weir.token";

/** The server has refused the token. */
export class Unauthorized extends Error {}

export const hasToken = () => sessionStorage.getItem(tokenKey) !== null;

/** Takes a token, or a whole link that has one. */
export const keepToken = (text) => sessionStorage.setItem(tokenKey, (URL.canParse(text) && tokenIn(new URL(text))) || text);

const tokenIn = (address) => new URLSearchParams(address.hash.slice(1)).get("token");

/** Moves a token out of the address and the history, and reports whether there was one. */
export function takeTokenFromAddress() {
  const token = tokenIn(location);
  if (token === null) return false;
  keepToken(token);
  history.replaceState(null, "", location.pathname + location.search);
  return true;
}

/** Takes a path from the page's own. */
export async function call(method, path, query, signal, body) {
  const token = sessionStorage.getItem(tokenKey);
  if (!/^[ -~]+$/.test(token ?? "")) throw new Unauthorized(); // no header could carry it
  const response = await fetch(`${path}?${new URLSearchParams(query)}`, { method, signal, body, headers: { Authorization: `Bearer ${token}` } });
  if (response.status === 401) throw new Unauthorized();
  if (!response.ok) {
    const refusal = await response.json().catch(() => ({}));
    throw new Error(refusal.error ?? `The server answered ${response.status}.`);
  }
  return response;
}

export const pause = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

const patience = 15_000;

export const get = async (what, query = {}) => (await call("GET", `console/${what}`, query, AbortSignal.timeout(patience))).json();

export const command = (verb, query = {}) => call("POST", `v1/${verb}`, query);

export const ask = async (sql, signal) => (await call("POST", "console/query", {}, signal, sql)).json();

/** Hands on one sample of a stream's rows, as they come. */
export async function watchRows(stream, signal, take) {
  const response = await call("GET", "console/rows", { stream }, signal);
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  let rest = "";
  for (let piece = await reader.read(); !piece.done; piece = await reader.read()) {
    const lines = (rest + piece.value).split("\n");
    rest = lines.pop();
    take(lines.map((line) => JSON.parse(line)));
  }
}
