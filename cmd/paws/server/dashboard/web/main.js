// @ts-check
// Signing in, the theme, and showing the page that the address names.

import { Locked, abandonReads, abandoned, forgetKey, get, hasKey, signIn } from "./api.js";
import { conversations } from "./conversations.js";
import { byID, el, empty, heading, set, useZone, when, wording } from "./dom.js";
import { budgets, spending } from "./money.js";
import { overview, stuckIn } from "./overview.js";
import { setAside, tasks } from "./work.js";

/**
 * @typedef {{id: string, query: Record<string, string>, status: import("./overview.js").Status}} Place
 * @typedef {(place: Place) => Promise<import("./dom.js").Child[]>} Page
 */

/** @type {Map<string, Page>} */
const pages = new Map(Object.entries({ overview, spending, budgets, conversations, tasks, "set-aside": setAside }));

/** @type {Page} */
const noSuchPage = async () => [heading("Not found"), el("div", "card", empty("There is no such page", "Choose one above."))];

let shownPath = "";

async function show() {
  abandonReads();
  byID("sign-in").hidden = hasKey();
  byID("app").hidden = !hasKey();
  if (!hasKey()) {
    document.title = "Sign in · paws";
    byID("page").replaceChildren();
    return byID("key").focus();
  }
  const [, path, query] = location.hash.match(/^#\/([^?]+)\??(.*)$/) ?? ["", "overview", ""];
  const [name, id = ""] = path.split("/");
  for (const tab of document.querySelectorAll("header nav a")) tab.ariaCurrent = tab.getAttribute("href") === "#/" + name ? "page" : null;
  set(byID("page"), { "aria-busy": "true" });
  try {
    const status = await get("status");
    const zone = useZone(status.zone), stuck = stuckIn(status.bridges);
    Object.assign(byID("stuck"), { hidden: stuck === 0, textContent: String(stuck) });
    byID("updated").replaceChildren("As of ", when(status.now), `. Times are in ${zone}.`);
    draw(path, await (pages.get(name) ?? noSuchPage)({ id, query: Object.fromEntries(new URLSearchParams(query)), status }));
  } catch (error) {
    if (abandoned(error) || error instanceof Locked) return;
    draw(path, [heading("This page cannot be shown"), set(el("p", "card alert bad", wording(error)), { role: "alert" })]);
  }
}

/** The focus stays on a control that is drawn again, and otherwise goes to the heading. @param {string} path @param {import("./dom.js").Child[]} parts */
function draw(path, parts) {
  const page = byID("page"), focused = document.activeElement?.id ?? "", moved = path !== shownPath;
  page.replaceChildren(...el("div", "", ...parts).childNodes);
  page.removeAttribute("aria-busy");
  const title = page.querySelector("h1");
  document.title = `${title?.textContent} · paws`;
  shownPath = path;
  const kept = moved || focused === "key" ? null : document.getElementById(focused);
  (kept ?? title)?.focus({ preventScroll: true });
  if (moved || focused.startsWith("to-")) scrollTo(0, 0);
}

/** @param {string} reason */
function signOut(reason) {
  forgetKey();
  byID("sign-in-error").textContent = reason;
  show();
}

/** @param {string} theme */
function useTheme(theme) {
  document.documentElement.dataset.theme = theme;
  byID("theme").textContent = "Theme: " + theme;
}

useTheme(localStorage.getItem("paws-theme") ?? "auto");
byID("theme").onclick = () => {
  const next = { auto: "light", light: "dark" }[document.documentElement.dataset.theme ?? ""] ?? "auto";
  localStorage.setItem("paws-theme", next);
  useTheme(next);
};
byID("sign-in").onsubmit = async (event) => {
  event.preventDefault();
  try {
    await signIn(byID("key").value, byID("remember").checked);
    byID("key").value = "";
    show();
  } catch (error) {
    if (!abandoned(error)) signOut(wording(error));
  }
};
byID("sign-out").onclick = () => signOut("");
byID("refresh").onclick = show;
addEventListener("locked", () => byID("app").hidden || signOut("paws no longer accepts that key."));
addEventListener("hashchange", show);
addEventListener("changed", show);
show();
