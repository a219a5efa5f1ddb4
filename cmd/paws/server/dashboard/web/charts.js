// @ts-check
// Bars for amounts in one unit. An unknown amount is an empty, dashed outline of full length: never a zero.

import { button, count, el, empty, link, quiet, set, spread } from "./dom.js";

/**
 * @typedef {"exact" | "estimated" | "at-least" | "unknown"} Mark
 * @typedef {{name: string, calls: number, value: number, mark: Mark, text: string}} Bar
 * @typedef {{bars: Bar[], more: number}} Chart
 */

const firstRows = 6;
const mostTicks = 8;
const mostSpaced = 31; // narrower columns would be all outline

/** @param {HTMLElement} element @param {number} share */
function sized(element, share) {
  element.style.setProperty("--share", String(share));
  return element;
}

/** @param {Mark} mark @param {number} share @param {string} [sign] */
export const fill = (mark, share, sign) => sized(el("span", `fill ${mark} ${share > 0 ? "some" : ""}`, sign), mark === "unknown" ? 1 : share);

export function legend() {
  /** @type {[Mark, string][]} */
  const marks = [["exact", "As reported"], ["estimated", "Estimated"], ["at-least", "At least"], ["unknown", "Unknown"]];
  return el("ul", "row legend quiet", ...marks.map(([mark, text]) => el("li", "check", fill(mark, 0), text)));
}

/** The heights at which to draw rules: up to five round steps that reach the highest value. @param {number} highest */
function rules(highest) {
  if (highest <= 0) return [0];
  const power = 10 ** Math.floor(Math.log10(highest / 5));
  const step = power * ([1, 2, 5].find((factor) => power * factor * 5 >= highest) ?? 10);
  return Array.from({ length: Math.ceil(highest / step) + 1 }, (_, i) => i * step);
}

/** @param {string} date @param {Intl.DateTimeFormatOptions} [parts] */
export const dateText = (date, parts = { day: "numeric", month: "short" }) => new Date(date).toLocaleDateString("en-GB", { ...parts, timeZone: "UTC" });

/** One column a day. It is one stop for the Tab key, and the arrows move within it. @param {Bar[]} bars @param {string} unit @param {(date: string) => string} routeFor */
export function columns(bars, unit, routeFor) {
  if (!bars.some((bar) => bar.calls > 0)) return noCalls();
  const heights = rules(Math.max(...bars.map((bar) => bar.value)));
  const top = heights[heights.length - 1] || 1;
  const every = Math.ceil(bars.length / mostTicks);
  const readout = quiet();
  const days = bars.map((bar, i) => {
    const words = `${dateText(bar.name, { dateStyle: "medium" })}: ${bar.text}${bar.calls ? ", " + count(bar.calls, "call") : ""}`;
    const step = (bars.length - 1 - i) / every;
    const tick = Number.isInteger(step) && el("span", `tick quiet ${step % 2 ? "second" : ""}`, dateText(bar.name));
    const day = link(routeFor(bar.name), "day", fill(bar.mark, bar.value / top, bar.mark === "unknown" ? "?" : ""), tick);
    day.onfocus = day.onpointerenter = () => readout.replaceChildren(words);
    day.onkeydown = (event) => {
      const to = { ArrowLeft: i - 1, ArrowRight: i + 1, Home: 0, End: bars.length - 1 }[event.key];
      if (to === undefined || event.altKey) return;
      event.preventDefault();
      days[to]?.focus();
    };
    readout.textContent = words;
    return set(day, { "aria-label": words, tabindex: step === 0 ? "0" : "-1" });
  });
  const cents = unit === "USD" && top < 10 && top >= 0.05;
  const scale = new Intl.NumberFormat("en", cents ? { minimumFractionDigits: 2 } : { notation: "compact", maximumSignificantDigits: 3 });
  const lines = heights.map((height) => sized(el("div", "rule", el("span", "quiet", (unit === "USD" ? "$" : "") + scale.format(height))), height / top));
  return el("div", "stack tight", el("div", "columns", ...lines, el("div", bars.length > mostSpaced ? "days dense" : "days", ...days)), spread(readout, legend()));
}

/** One line for each person or model, the first few at once. @param {Chart} chart */
export function ranking({ bars, more }) {
  if (bars.length === 0) return noCalls();
  const top = Math.max(...bars.map((bar) => bar.value)) || 1;
  const lines = bars.map((bar) =>
    el("li", "stack tight", spread(el("span", "text", bar.name), quiet(bar.text, bar.calls > 0 && " · " + count(bar.calls, "call"))), el("div", "track", fill(bar.mark, bar.value / top))));
  const shown = set(el("ul", "stack", ...lines.slice(0, firstRows)), { tabindex: "-1" });
  const rest = button(`Show ${lines.length - firstRows} more`, "", () => {
    shown.replaceChildren(...lines);
    shown.focus({ preventScroll: true });
    rest.remove();
  });
  return el("div", "stack", shown, lines.length > firstRows && rest, more > 0 && quiet(`Not listed: ${count(more, "other")}. "paws usage" has them all.`));
}

const noCalls = () => empty("No model calls in this period", "Spending shows up here as soon as paws answers someone.");
