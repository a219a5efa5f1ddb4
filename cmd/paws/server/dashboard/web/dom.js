// @ts-check
// The parts that pages are made of. A string only ever becomes a text node.

import { abandoned, post } from "./api.js";

/** @typedef {Node | string | false | null | undefined} Child */

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag @param {string} classes @param {...Child} children
 */
export function el(tag, classes, ...children) {
  const element = document.createElement(tag);
  if (classes) element.className = classes;
  element.append(...children.flatMap((child) => (child ? [child] : [])));
  return element;
}

/** @template {Element} E @param {E} element @param {Record<string, string>} attributes */
export function set(element, attributes) {
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  return element;
}

/** @param {string} id */
export const byID = (id) => /** @type {HTMLInputElement} */ (document.getElementById(id));

/** @param {string} page @param {Record<string, string>} [query] */
export const route = (page, query = {}) => `#/${page}?${new URLSearchParams(query)}`.replace(/\?$/, "");

/** @param {string} href @param {string} classes @param {...Child} children */
export const link = (href, classes, ...children) => set(el("a", classes, ...children), { href });

/** @param {...Child} children */
export const row = (...children) => el("div", "row", ...children);

/** @param {...Child} children */
export const spread = (...children) => el("div", "row spread", ...children);

/** @param {...Child} children */
export const quiet = (...children) => el("p", "quiet", ...children);

/** @param {string} text @param {string} [tone] */
export const badge = (text, tone = "") => el("span", "badge " + tone, text);

/** @param {string} title @param {...Child} controls */
export const heading = (title, ...controls) => spread(set(el("h1", "text", title), { tabindex: "-1" }), row(...controls));

/** @param {string} title @param {...Child} children */
export const card = (title, ...children) => el("section", "card", el("h2", "", title), ...children);

/** @param {string} title @param {string} advice */
export const empty = (title, advice) => el("div", "empty", el("strong", "", title), quiet(advice));

/** A card of items, or of the words for having none. @param {Node[]} items @param {Node} none */
export const list = (items, none) => (items.length ? el("ul", "card list", ...items.map((item) => el("li", "", item))) : el("div", "card", none));

/** Links to other pages of a list. One without an address is shown as off. @param {[string, string | false][]} steps */
export function pager(...steps) {
  /** @param {[string, string | false]} step */
  const draw = ([text, href]) => (href ? set(link(href, "button", text), { id: "to-" + text }) : set(el("span", "button", text), { "aria-disabled": "true" }));
  return steps.some(([, href]) => href) && row(...steps.map(draw));
}

/** @param {string} label @param {[string, string][]} options @param {string} value @param {(value: string) => string} routeFor */
export function picker(label, options, value, routeFor) {
  const select = set(el("select", "", ...options.map(([key, text]) => new Option(text, key, false, key === value))), { id: "pick-" + label });
  select.onchange = () => location.assign(routeFor(select.value));
  return el("div", "field", set(el("label", "quiet", label), { for: select.id }), select);
}

/** @param {unknown} error */
export const wording = (error) => (error instanceof Error ? error.message : String(error));

/** A place that is filled when its data has come, so that a slow or failed part holds up no other. @param {() => Promise<Child[]>} load */
export function later(load) {
  const place = set(el("div", "stack loading"), { "aria-busy": "true" });
  load()
    .catch((error) => [!abandoned(error) && set(el("p", "card alert bad", wording(error)), { role: "alert" })])
    .then((children) => place.replaceWith(el("div", children.length > 1 ? "stack" : "", ...children)));
  return place;
}

let noticeTimer = 0;

/** @param {string} text */
export function notify(text) {
  byID("notice").textContent = text;
  clearTimeout(noticeTimer);
  noticeTimer = setTimeout(() => byID("notice").replaceChildren(), 7000);
}

/** A button that takes no second click while it is at work. @param {string} text @param {string} classes @param {() => unknown} act */
export function button(text, classes, act) {
  const element = el("button", classes, text);
  element.onclick = async (event) => {
    if (event.detail > 1 || element.hasAttribute("aria-disabled")) return; // half of a double click may land on a new button
    set(element, { "aria-disabled": "true" });
    try {
      await act();
    } catch (error) {
      if (!abandoned(error)) notify(wording(error));
    }
    element.removeAttribute("aria-disabled");
  };
  return element;
}

/** Makes a change, says how it went, and shows the page as it then is. @param {string} path */
export async function change(path) {
  notify(await post(path).then((answer) => answer.text, wording));
  dispatchEvent(new Event("changed"));
}

/** @param {number} n @param {string} one @param {string} [many] */
export const count = (n, one, many = one + "s") => `${n.toLocaleString("en")} ${n === 1 ? one : many}`;

/** @param {string} text */
export const capital = (text) => text.charAt(0).toUpperCase() + text.slice(1);

/** @param {string} [timeZone] */
const clockIn = (timeZone) => new Intl.DateTimeFormat("en-GB", { day: "numeric", month: "short", year: "numeric", hour: "2-digit", minute: "2-digit", timeZone });
let clock = clockIn();

/** Shows times in the zone of paws, or in the browser's if that one has no name here. Returns the one in use. @param {string} zone */
export function useZone(zone) {
  try {
    clock = clockIn(zone);
  } catch {
    clock = clockIn();
  }
  return clock.resolvedOptions().timeZone;
}

/** @param {string} time */
export const when = (time) => set(el("time", "", clock.format(new Date(time))), { datetime: time, title: time });
