// @ts-check
// The key, and the requests that carry it. It travels in a header, and never in an address or a cookie.

const item = "paws-key";
let key = sessionStorage.getItem(item) ?? localStorage.getItem(item) ?? "";
let reads = new AbortController();

/** Thrown when paws does not accept the key. The window gets a "locked" event too. */
export class Locked extends Error {}

export const hasKey = () => key !== "";

/** Keeps the key only once paws has accepted it. @param {string} typed @param {boolean} remember */
export async function signIn(typed, remember) {
  key = typed.trim();
  await get("status");
  (remember ? localStorage : sessionStorage).setItem(item, key);
}

export function forgetKey() {
  key = "";
  sessionStorage.removeItem(item);
  localStorage.removeItem(item);
}

/** Gives up the reads of a page that is being left. */
export function abandonReads() {
  reads.abort();
  reads = new AbortController();
}

/** @param {unknown} error */
export const abandoned = (error) => error instanceof DOMException && error.name === "AbortError";

/** @param {string} path @param {Record<string, string>} [query] */
export const get = (path, query = {}) => request(`${path}?${new URLSearchParams(query)}`, { signal: reads.signal });

/** @param {string} path @returns {Promise<{text: string}>} */
export const post = (path) => request(path, { method: "POST" });

/** @param {string} path @param {RequestInit} options @returns {Promise<any>} */
async function request(path, options) {
  const bytes = String.fromCharCode(...new TextEncoder().encode(key)); // a header holds bytes, not characters
  const response = await fetch("data/" + path, { ...options, headers: { "X-Session-API-Key": bytes } }).catch((error) => {
    throw abandoned(error) ? error : new Error("paws does not answer. Check that it is running.");
  });
  if (response.status === 401) {
    dispatchEvent(new Event("locked"));
    throw new Locked("That is not the key.");
  }
  if (!response.ok) {
    const problem = await response.json().catch(() => ({}));
    throw new Error(problem.detail ?? `The request has failed with the status ${response.status}.`);
  }
  return response.json();
}
