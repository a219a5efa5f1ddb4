// @ts-check
// The pages for spending and budgets.

import { get } from "./api.js";
import { columns, dateText, fill, ranking } from "./charts.js";
import { badge, capital, card, count, el, heading, later, picker, quiet, route, set, spread, when } from "./dom.js";

/**
 * @typedef {{title: string, calls: number, cost: string, summary: string, saving: string, tokens: string, units: string[], unit: string}} Total
 * @typedef {{name: string, left: string, used: number, at_least: boolean, used_up: boolean}} Holder
 * @typedef {{per: string, who?: string, period: string, origin: string, limit: string, resets?: string, holders: Holder[]}} Budget
 */

/** @param {string} period @returns {Promise<Total>} */
export const totalOf = (period) => get("total", { period });

/** A large figure, whose qualifiers are set smaller but never left out. @param {string} title @param {string} figure @param {string} note */
export function tile(title, figure, note) {
  const parts = figure.split(/(^at least | \(estimated\)$| tokens$)/).map((part, i) => (i % 2 ? el("small", "", part) : part));
  return el("section", "card tile", el("h2", "", title), el("strong", "", ...parts), quiet(note));
}

/** @param {string} period @param {string} unit is empty for tokens */
export const byDay = (period, unit) =>
  later(async () => [columns((await get("spending", { period, unit, by: "day" })).bars, unit, (date) => route("spending", { period: date, unit }))]);

/** The periods of /usage, and the twelve months before this one. @param {string} now @returns {[string, string][]} */
function periods(now) {
  const [year, month] = now.split("-").map(Number);
  const months = Array.from({ length: 12 }, (_, i) => new Date(Date.UTC(year, month - 2 - i)).toISOString().slice(0, 7));
  return [["today", "Today"], ["yesterday", "Yesterday"], ["week", "Last 7 days"], ["month", "This month"], ["all", "All time"],
    ...months.map((key) => /** @type {[string, string]} */ ([key, dateText(key, { month: "long", year: "numeric" })]))];
}

/** @type {import("./main.js").Page} */
export async function spending({ query, status }) {
  const period = query.period ?? "week";
  const total = await totalOf(period);
  const unit = query.unit === "" || total.units.includes(query.unit) ? query.unit : total.unit;
  const choices = periods(status.now);
  if (!choices.some(([key]) => key === period)) choices.unshift([period, capital(total.title)]);
  const units = [...total.units, ""].map((key) => /** @type {[string, string]} */ ([key, key || "Tokens"]));
  const [summary, gaps] = total.summary.split("\n");
  /** @param {string} by */
  const part = (by) => card("By " + by, later(async () => [ranking(await get("spending", { period, unit, by }))]));
  return [
    heading("Spending",
      picker("Period", choices, period, (value) => route("spending", { ...query, period: value })),
      picker("Unit", units, unit, (value) => route("spending", { period, unit: value }))),
    total.calls > 0 && el("div", "tiles",
      tile("Cost", total.cost, total.saving),
      tile("Tokens", total.tokens, summary.match(/^.*?, (.* out),/)?.[1].replace(" tokens", "") ?? ""),
      tile("Model calls", total.calls.toLocaleString("en"), gaps ?? "")),
    card(`By day, in ${unit || "tokens"}${period === "all" ? ", up to a year back" : ""}`, byDay(period, unit)),
    total.calls > 0 && el("div", "grid", part("model"), part("person")),
  ];
}

/** @param {Holder} holder */
function meter({ name, left, used, at_least, used_up }) {
  const tone = used_up ? "bad" : used >= 0.8 ? "warn" : "";
  const mark = !at_least || used_up ? "exact" : used > 0 ? "at-least" : "unknown";
  const share = mark === "unknown" ? "use unknown" : `${at_least ? "at least " : ""}${used > 0 && used < 0.01 && !at_least ? "under 1" : Math.floor(used * 100)}% used`;
  return el("li", "stack tight",
    spread(el("span", "text", name || "All spending"), badge(used_up ? "used up" : share, tone)),
    set(el("div", "track meter " + tone, fill(mark, used)), { "aria-hidden": "true" }),
    quiet(left));
}

/** @param {Budget} budget */
function budgetCard({ per, who, period, origin, limit, resets, holders }) {
  const each = !who && per !== "all";
  const source = { default: "built in", config: "from the config" }[origin] ?? "set with " + origin;
  return el("section", "card",
    spread(el("h2", "text", who ? `${capital(per)} ${who}` : each ? "Each " + per : period === "run" ? "Every run" : "Everything"), badge(source)),
    el("div", "", el("p", "", capital(limit)), resets && quiet("Starts afresh ", when(resets))),
    holders.length > 0 && el("ul", "stack", ...holders.map(meter)),
    period === "run" && quiet("A run is one turn with all its model calls. Each starts from nothing."),
    each && resets && quiet(holders.length ? `The highest spenders${per === "guest" ? " among those who are neither owners nor on an allow list" : ""}.` : "Nothing has been spent under it."));
}

/** @type {import("./main.js").Page} */
export const budgets = async () => [
  heading("Budgets"),
  later(async () => {
    /** @type {{budgets: Budget[], more: number}} */
    const { budgets, more } = await get("budgets");
    return [el("div", "grid", ...budgets.map(budgetCard)), more > 0 && quiet(`Not listed: ${count(more, "other")}.`)];
  }),
  quiet("Set a budget under ", el("code", "", "budgets"), " in the config, or in a chat: ", el("code", "", "/budget person $2 day"), "."),
];
