// The rater's earlier answers, each of which can be changed.

import { api, named } from "./api.js";
import { $, el, openDialog, replay, showText, video } from "./dom.js";
import { describe } from "./stage.js";
import { subject } from "./subject.js";

const PAGE = 10;
const when = new Intl.DateTimeFormat(undefined, { month: "short", day: "numeric", hour: "numeric", minute: "numeric", second: "numeric" });
const showProblem = (text) => showText($("history-problem"), text);

/** Rests on its last step, since clips often begin alike, and plays under a pointer or at a tap. */
function thumbnail({ film, steps, steps_per_second }) {
  const node = video(named(film), "", { preload: "metadata", "aria-hidden": true });
  node.onloadedmetadata = node.onpause = () => (node.currentTime = (steps - 0.5) / steps_per_second);
  node.onmouseenter = node.onclick = () => replay(node);
  node.onmouseleave = () => node.pause();
  return node;
}

function goldBox({ query, gold }) {
  const box = el("input", { type: "checkbox", checked: gold });
  box.onchange = async () => {
    box.disabled = true;
    try {
      await api("PUT", `/owner/gold/${query.id}`, { gold: box.checked });
      showProblem("");
    } catch (error) {
      box.checked = !box.checked;
      showProblem(`Gold was not changed for #${query.id}. ${error.message}`);
    }
    box.disabled = false;
    box.focus();
  };
  return el("label", { title: "Put it to every rater, with your answer as the right one" }, box, " Gold");
}

export async function showHistory(owner, change) {
  let shown = 0;

  function entry(past) {
    const { query: { id, items }, answer, time } = past;
    const excerpts = () => [el("q", { dir: "auto" }, items[0].prompt.at(-1)?.content), ...items.map(({ text }, n) => el("small", { dir: "auto" }, `${n + 1}. ${text}`))];
    const words = describe(answer, items.length);
    const date = new Date(1000 * time);
    const onclick = () => {
      $("history").close();
      change(past);
    };
    return el("li", {},
      el("div", { className: subject.many }, ...(subject.text ? excerpts() : items.map(thumbnail))),
      el("span", {}, words, el("small", { className: "muted" }, `#${id}, `, el("time", { dateTime: date.toISOString() }, when.format(date)))),
      owner && answer.kind !== "skip" && goldBox(past),
      el("button", { onclick, "aria-label": `Change #${id}: ${words}` }, "Change"));
  }

  async function more() {
    const answers = await api("GET", `/history?limit=${PAGE}&offset=${shown}`);
    if (!shown) $("past").replaceChildren(answers.length ? "" : el("li", {}, "You have not answered anything yet."));
    shown += answers.length;
    $("past").append(...answers.map(entry));
    $("older").hidden = answers.length < PAGE;
    showProblem("");
  }

  $("older").onclick = () => more().catch((error) => showProblem(error.message));
  await more();
  openDialog($("history"));
}
