// @ts-check
// The pages for tasks, and for work that has been set aside.

import { get } from "./api.js";
import { badge, button, capital, change, el, empty, heading, later, link, list, pager, picker, quiet, route, row, set, when } from "./dom.js";
import { stuckIn } from "./overview.js";

/**
 * @typedef {{id: number, kind: string, state: string, running?: boolean, reason?: string, next?: string,
 *   text: string, script?: string, person: string, when: string, where: string}} Task
 * @typedef {{began: string, late?: boolean, outcome: string, reason?: string}} Run
 * @typedef {{id: number, kind: string, chat: string, person?: string, since: string, reason: string}} Stuck
 */

/** @param {import("./dom.js").Child[]} actions @param {...import("./dom.js").Child} lines */
const withActions = (actions, ...lines) => el("div", "item actions", el("div", "stack tight", ...lines), row(...actions));

/** @param {number} id */
function runsOf(id) {
  const summary = el("summary", "", "Latest runs");
  const details = el("details", "", summary);
  details.ontoggle = () => details.open && details.replaceChildren(summary, later(async () => {
    /** @type {Run[]} */
    const runs = await get(`tasks/${id}/runs`);
    const lines = runs.map((run) =>
      row(quiet(when(run.began)), badge(run.outcome, { done: "good", failed: "bad", missed: "warn" }[run.outcome]), run.late && badge("late", "warn"), el("span", "text quiet", run.reason)));
    return [runs.length ? el("div", "stack tight", ...lines) : quiet("It has not run yet.")];
  }));
  return details;
}

/** @param {Task} task */
function taskItem(task) {
  /** The id keeps the focus on a button when the page is drawn again. @param {string} text @param {string} action @param {string} id */
  const control = (text, action, id) =>
    set(button(text, "", () => change(`tasks/${task.id}/${action}`)), { id: `${id}-${task.id}`, "aria-label": `${text}: task ${task.id}` });
  return withActions([task.state === "paused" ? control("Resume", "resume", "hold") : task.next && control("Pause", "pause", "hold"), control("Run now", "run", "run")],
    row(el("strong", "", `Task ${task.id}`), badge(task.kind), badge(task.state, { active: "good", paused: "warn" }[task.state]), task.running && badge("running", "good")),
    el("p", "text", task.text),
    task.script && el("p", "text mono", task.script),
    task.reason && el("p", "text error", task.reason),
    quiet(capital(task.when), task.next && " · next ", task.next && when(task.next), ` · in ${task.where} · by ${task.person}`),
    runsOf(task.id));
}

/** @type {import("./main.js").Page} */
export async function tasks({ query: { after = "", done = "" } }) {
  /** @type {{tasks: Task[], more: boolean}} */
  const { tasks, more } = await get("tasks", { after, done });
  return [
    heading("Tasks", picker("Show", [["", "Active and paused"], ["yes", "Finished too"]], done, (value) => route("tasks", { done: value }))),
    list(tasks.map(taskItem), empty(after ? "No more tasks" : "No tasks", "Ask paws in a chat to do something later or regularly, or try /remind in 10m stretch.")),
    pager(["First", after !== "" && route("tasks", { done })], ["Next", more && route("tasks", { done, after: String(tasks[tasks.length - 1].id) })]),
  ];
}

/** @param {Stuck} work */
function stuckItem({ id, kind, chat, person, since, reason }) {
  const reply = kind === "reply";
  /** @param {string} action @param {string} question */
  const act = (action, question) => (question === "" || confirm(question)) && change(`set-aside/${id}/${action}`);
  const retry = button("Retry", "", () => act("retry", reply ? "Send this reply again? If it did arrive, the chat will have it twice." : ""));
  const drop = button("Drop", "danger", () => act("drop", `Give up on this ${kind} for good?`));
  return withActions([set(retry, { "aria-label": `Retry: ${kind} ${id}` }), set(drop, { "aria-label": `Drop: ${kind} ${id}` })],
    row(el("strong", "", reply ? "Reply not delivered" : "Message not answered"), quiet(`#${id} · `, when(since))),
    el("p", "text", reason),
    quiet("In ", link(route("conversations", { chat: chat.split(" ")[0] }), "", chat), person && ` · from ${person}`));
}

/** @type {import("./main.js").Page} */
export async function setAside({ status }) {
  /** @type {Stuck[]} */
  const work = await get("set-aside");
  return [
    heading("Set aside"),
    list(work.map(stuckItem), empty("Nothing is set aside", "A message that could not be answered, or a reply that could not be delivered, waits here to be retried or dropped.")),
    work.length > 0 && stuckIn(status.bridges) > work.length && quiet(`These are the newest ${work.length}.`),
  ];
}
