// @ts-check
// The first page: what needs attention, the bridges, and recent spending.

import { badge, capital, card, count, el, heading, later, link, quiet, route, spread, when } from "./dom.js";
import { byDay, tile, totalOf } from "./money.js";

/**
 * @typedef {{running: number, queued: number, set_aside: number}} Counts
 * @typedef {{platform: string, state: string, detail?: string, intake: Counts, outbox: Counts}} Bridge
 * @typedef {{started: string, now: string, zone: string, paused: boolean, bridges: Bridge[], notes: string[] | null}} Status
 */

/** @param {Bridge[]} bridges */
export const stuckIn = (bridges) => bridges.reduce((sum, bridge) => sum + bridge.intake.set_aside + bridge.outbox.set_aside, 0);

/** @param {Bridge} bridge */
function bridgeCard(bridge) {
  const { platform, state, detail, intake, outbox } = bridge;
  const stuck = stuckIn([bridge]);
  return el("section", "card bridge",
    spread(el("h2", "", { whatsapp: "WhatsApp", api: "API" }[platform] ?? capital(platform)), badge(state, { connected: "good", connecting: "warn", broken: "bad" }[state])),
    quiet(`${intake.running} running · ${intake.queued} waiting · ${outbox.running + outbox.queued} to send`, stuck > 0 && ` · ${stuck} set aside`),
    detail && el("p", "text", detail));
}

/** @type {import("./main.js").Page} */
export async function overview({ status }) {
  const stuck = stuckIn(status.bridges);
  const totals = ["today", "week", "month"].map(totalOf);
  return [
    heading("Overview", quiet("Running since ", when(status.started))),
    status.paused && el("p", "card alert warn", "An owner has paused paws."),
    stuck > 0 && el("div", "card alert warn",
      spread(el("p", "", `${count(stuck, "message or reply has", "messages or replies have")} been set aside.`), link(route("set-aside"), "", "Review"))),
    el("div", "tiles", ...status.bridges.map(bridgeCard)),
    el("div", "tiles", ...totals.map((coming) => later(async () => {
      const { title, calls, cost, tokens } = await coming;
      return [calls ? tile(capital(title), cost, `${count(calls, "call")} · ${tokens}`) : tile(capital(title), "no calls", "Nothing has been spent.")];
    }))),
    later(async () => {
      const { unit } = await totals[1];
      return [card(`The last 7 days, in ${unit || "tokens"}`, byDay("week", unit))];
    }),
    status.notes && card("Notes", ...status.notes.map((note) => el("p", "text quiet", note))),
  ];
}
