// @ts-check
// The list of conversations, and the timeline of one.

import { get } from "./api.js";
import { badge, button, capital, count, el, empty, heading, link, list, pager, quiet, route, row, set, spread, when, wording } from "./dom.js";

/**
 * @typedef {{id: number, chat: string, created: string, events: number, current: boolean}} Conversation
 * @typedef {{seq: number, time: string, kind: string, from: string, text: string, cut: boolean}} Entry
 */

/** @param {string} chat */
function search(chat) {
  const input = set(el("input", ""), {
    id: "chat", type: "search", value: chat, placeholder: "slack:C012", "aria-label": "Chat id, or its start", autocapitalize: "none", spellcheck: "false",
  });
  const form = set(el("form", "check", input, el("button", "", "Find")), { role: "search" });
  form.onsubmit = (event) => {
    event.preventDefault();
    location.assign(route("conversations", { chat: input.value }));
  };
  return form;
}

/** @type {import("./main.js").Page} */
export async function conversations(place) {
  if (place.id) return timeline(place);
  const { chat = "", before = "" } = place.query;
  /** @type {{conversations: (Conversation & {active: string, preview: string})[], more: boolean}} */
  const { conversations, more } = await get("conversations", { chat, before });
  const items = conversations.map((c) =>
    link(route("conversations/" + c.id), "item stack tight",
      spread(row(el("strong", "text", c.chat), c.current && badge("current", "good")), quiet(count(c.events, "event"), " · ", when(c.active))),
      el("span", "text clip quiet", c.preview)));
  return [
    heading("Conversations", search(chat)),
    list(items, chat
      ? empty("No chat's id starts like that", "An id starts with its platform, as in slack:C012AB3CD. /whoami in a chat shows it.")
      : empty("No conversations yet", "Write to paws on one of its bridges, or run \"paws chat\".")),
    pager(["Newest", before !== "" && route("conversations", { chat })],
      ["Older", more && route("conversations", { chat, before: String(conversations[conversations.length - 1].id) })]),
  ];
}

/** @param {number} conversation @param {Entry} entry */
function eventLine(conversation, { seq, time, kind, from, text, cut }) {
  const name = capital(from.replaceAll("_", " "));
  const tone = from === "tool error" || (kind === "ended" && text.startsWith("failed")) ? "bad" : "";
  const stamp = quiet(`${seq} · `, when(time));
  const minor = kind === "ended" || (text === "" && kind !== "message");
  const words = set(el("p", kind === "result" ? "text mono" : "text", minor ? [name, text].filter(Boolean).join(": ") : text), { tabindex: "-1" });
  const rest = cut && button("Show all", "", async () => {
    words.textContent = (await get(`conversations/${conversation}/events/${seq}`)).text;
    words.focus({ preventScroll: true });
    if (rest) rest.remove();
  });
  const look = minor ? "minor" : { message: "user", reply: "agent" }[kind] ?? "";
  return el("li", `event ${look} ${tone}`, el("div", "", !minor && el("strong", "", name), stamp), el("div", "body stack tight", words, rest));
}

/** @type {import("./main.js").Page} */
async function timeline({ id, query }) {
  /** @type {Conversation & {page: Entry[], page_size: number}} */
  const c = await get("conversations/" + encodeURIComponent(id), { to: query.to ?? "" });
  const first = c.page[0].seq, last = c.page[c.page.length - 1].seq;
  const cost = el("p", "text quiet", "Adding up its cost…");
  get(`conversations/${c.id}/total`).then((total) => capital(total.summary), wording).then((text) => cost.replaceChildren(text));
  /** @param {boolean} possible @param {number} to */
  const step = (possible, to) => possible && route("conversations/" + c.id, { to: String(to) });
  return [
    heading(c.chat, link(route("conversations", { chat: c.chat }), "", "All in this chat")),
    el("div", "", quiet(`Conversation ${c.id}, begun `, when(c.created)), cost),
    spread(el("h2", "", `Events ${first.toLocaleString("en")} to ${last.toLocaleString("en")} of ${c.events.toLocaleString("en")}`),
      pager(["First", step(first > 1, 1)], ["Earlier", step(first > 1, first - 1)],
        ["Later", step(last < c.events, last + c.page_size)], ["Last", last < c.events && route("conversations/" + c.id)])),
    el("ol", "card timeline", ...c.page.map((entry) => eventLine(c.id, entry))),
  ];
}
