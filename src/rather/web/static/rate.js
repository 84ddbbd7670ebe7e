// The rating page: keeps the next query loaded, and sends answers without making the rater wait.

import { api } from "./api.js";
import { $, setUpTheme, showText, sleep } from "./dom.js";
import { showHistory } from "./history.js";
import { listen } from "./keyboard.js";
import { Outbox } from "./outbox.js";
import { showProgress } from "./sidebar.js";
import { discard, player, prepare, present, presentText } from "./stage.js";
import { setSubject, subject } from "./subject.js";

const POLL = 500;
const REOPEN = "To use History or the dashboard now, run `rather label` on the run folder.";
const DOUBLE_PRESS = 250; // nobody judges clips this quickly

setUpTheme();
let brief;
while (!(brief = await api("GET", "/brief").catch(showTrouble))) await sleep(POLL);
setSubject(brief);

let queue = []; // the first is on the screen
let onStage = null, form = null, progress = null;
let shownAt = 0, actedAt = -Infinity, sent = 0, messageTimer;
const undoable = [];

const outbox = new Outbox([brief.run, brief.rater], {
  stored: ({ labels }) => update({ labels }),
  refused: (error) => say(error.message),
  delayed: showTrouble,
});

function showTrouble(error) {
  const kept = error && brief && outbox.size ? ` This browser is keeping ${outbox.size} unsent answer(s).` : "";
  showText($("connection"), error && (kept || !(brief && progress?.finished)) ? error.message + kept : "");
}

function say(text) {
  showText($("message"), text);
  clearTimeout(messageTimer);
  messageTimer = setTimeout(() => showText($("message"), ""), 8000);
}

function draw() {
  const card = queue[0];
  $("skip").disabled = !card;
  $("cancel").hidden = !card?.previous;
  if (card && !card.failed) {
    if (card === onStage) return;
    [onStage, form, shownAt] = [card, present(card, answer), performance.now()];
    return;
  }
  onStage = form = null;
  if (card) presentText("These clips cannot be played yet. Rather will try again, or press S to pass over them.");
  else if (!progress) presentText("Loading…");
  else if (!progress.training) presentText("There are no open queries for you. Thank you.");
  else if (subject.text) presentText(progress.accepting && !progress.finished ? "Fetching the next replies…" : "Every answer is saved. Thank you.");
  else if (progress.finished && progress.steps < progress.total_steps) presentText("No agent was trained: no answer preferred anything.");
  else if (progress.finished) presentText(`Training has finished and the agent is saved. ${brief.owner ? REOPEN : "Thank you."}`);
  else if (!progress.accepting) presentText("No more answers are needed from you. The agent is still training.");
  else presentText("Filming the next clips…");
}

function update(news) {
  if (!progress && !("steps" in news)) return;
  progress = { ...progress, ...news };
  showProgress(progress, brief.owner);
  if (!progress.accepting) setQueue(queue.filter((card) => card.recalled));
}

function load({ query, recalled, previous }) {
  return Object.assign(prepare(query, unplayable), { recalled, previous });
}

function setQueue(cards) {
  const dropped = queue.filter((card) => !cards.includes(card));
  queue = cards;
  draw();
  setTimeout(() => dropped.forEach(discard), DOUBLE_PRESS); // once the next clips are under way
}

/** Puts an answered query back on the screen. With `previous`, the new answer replaces that one. */
function recall(query, previous) {
  const card = load({ query, recalled: true, previous });
  setQueue([card, ...queue.filter((other) => other.query.id !== query.id)]);
}

function isDoublePress() {
  if (performance.now() - actedAt < DOUBLE_PRESS) return true;
  actedAt = performance.now();
  return false;
}

function send(submission) {
  sent += 1;
  return outbox.add(submission).then(refresh);
}

function answer(given) {
  const [card, ...rest] = queue;
  if (!card || isDoublePress()) return;
  const seconds = (performance.now() - shownAt) / 1000;
  undoable.push({ query: card.query, previous: card.previous });
  setQueue(rest);
  send({ query: card.query.id, answer: given, seconds, revise: Boolean(card.previous) });
}

async function undo() {
  if (isDoublePress()) return;
  // After a reload, the server knows which answer was the last.
  const last = undoable.pop() ?? (await outbox.flush().then(() => api("GET", "/history?limit=1")).catch(() => []))[0];
  if (!last) return say("There is nothing to undo.");
  send({ query: last.query.id, answer: last.previous ?? null, revise: true });
  recall(last.query, last.previous);
}

function cancelChange() {
  if (queue[0]?.previous) setQueue(queue.slice(1));
}

async function unplayable(card) {
  draw();
  const withdrawn = await api("POST", `/queries/${card.query.id}/unplayable`).catch(() => false);
  if (withdrawn) {
    say("A clip's file is missing, so its query was left out.");
    sent += 1;
    return setQueue(queue.filter((other) => other !== card));
  }
  await sleep(4 * POLL);
  setQueue(queue.map((other) => (other === card ? load(card) : other)));
}

async function refresh() {
  try {
    const before = sent;
    const [news, leased] = await Promise.all([
      api("GET", "/progress?page=open"),
      queue.length < 2 && !outbox.size ? api("POST", "/leases") : [],
    ]);
    if (before !== sent) return; // these replies may not know of the newest answer
    update(news);
    const fresh = leased.filter((query) => !queue.some((card) => card.query.id === query.id));
    setQueue([...queue, ...fresh.map((query) => load({ query }))]);
    if (!outbox.size) showTrouble(null);
  } catch (error) {
    showTrouble(error);
  }
}

const skip = () => answer({ kind: "skip" });
const openHelp = () => $("help").showModal();
const openHistory = () => outbox.flush().then(() => showHistory(brief.owner, recall, (error) => say(error.message)));

const pageKeys = {
  keys: {
    s: skip, u: undo, i: openHelp, "?": openHelp, h: openHistory, Escape: cancelChange,
    " ": () => player.toggle(), "[": () => player.changeSpeed(-1), "]": () => player.changeSpeed(1),
  },
};
const stepKeys = { keys: { ",": () => player.nudge(-1), ".": () => player.nudge(1) }, repeats: true };
listen(() => [form, pageKeys, stepKeys]);

const clicks = {
  skip, undo, cancel: cancelChange, "show-help": openHelp, "show-history": openHistory,
  done: () => $("confirm-done").showModal(),
  "really-done": () => outbox.flush().then(() => api("POST", "/owner/done")).then(refresh, showTrouble),
};
for (const [id, action] of Object.entries(clicks)) $(id).onclick = action;
for (const closer of document.querySelectorAll("[data-closes]")) {
  closer.addEventListener("click", () => closer.closest("dialog").close());
}
// Time spent reading, or in another tab, is not time spent judging.
const restartClock = () => (shownAt = performance.now());
document.addEventListener("visibilitychange", restartClock);
document.addEventListener("close", restartClock, { capture: true });

if (brief.ask) $("goal").textContent = brief.ask;
$("who").textContent = brief.owner ? "" : brief.rater;
$("dashboard").hidden = !brief.owner;
showText($("instructions"), brief.instructions);
if (brief.instructions && !brief.owner && !localStorage[`briefed ${brief.run}`]) {
  localStorage[`briefed ${brief.run}`] = true;
  openHelp();
}

draw();
outbox.flush();
for (;;) {
  await refresh();
  await sleep(queue.length < 2 && progress?.training && progress.accepting ? POLL / 4 : POLL);
}
