// The page on which the owner plays episodes. Each move sends the keys that are held, and brings the next picture.

import { api } from "./api.js";
import { showCommands } from "./commands.js";
import { $, el, setUpTheme, showText, sleep } from "./dom.js";
import { counted } from "./status.js";

const NAMES = { ArrowLeft: "←", ArrowRight: "→", ArrowUp: "↑", ArrowDown: "↓", " ": "Space" };
const IDLE = 20;
const RETRY = 1000;

setUpTheme();
const [brief, progress, controls] = await Promise.all(["/brief", "/progress", "/play/controls"].map((path) => api("GET", path)));
const bound = new Set(controls.legend.flatMap(([keys]) => keys));
const held = new Set();
const tapped = new Set(); // since the last move, so that no short press is missed
let scene, playing = false, queue = Promise.resolve();

/** One request at a time, so that pictures come in order. */
function send(method, path, body) {
  queue = queue.then(() => api(method, `/play/${path}`, body)).then(show).catch((error) => {
    playing = false;
    showText($("connection"), `${error.message} Every episode that had ended is saved.`);
    return sleep(RETRY);
  });
  return queue;
}

async function show(latest) {
  const bytes = Uint8Array.from(atob(latest.picture), (letter) => letter.charCodeAt(0));
  const image = await createImageBitmap(new Blob([bytes]));
  Object.assign($("picture"), { width: image.width, height: image.height }).getContext("2d").drawImage(image, 0, 0);
  scene = latest;
  playing &&= !scene.over;
  showText($("connection"), "");
  draw();
}

function draw() {
  const { steps, over, episodes } = scene;
  const going = controls.waits ? "It moves while you hold a key." : "Playing.";
  const ready = `Press one of the keys to ${steps ? "go on" : "begin"}.`;
  showText($("state"), over ? `The episode is over, after ${counted(steps, "step")}.` : playing ? going : ready);
  showText($("count"), `${counted(episodes.length, "episode")} saved`);
  const hidden = { next: !over, finish: over || !steps, restart: over || !steps, pause: !playing, discard: !episodes.length || playing };
  for (const [id, hide] of Object.entries(hidden)) $(id).hidden = hide;
  showCommands(episodes.length ? progress.commands : {});
}

function stop(path, body) {
  playing = false;
  return path ? send("POST", path, body) : draw();
}

const clicks = {
  next: () => stop("start"),
  restart: () => stop("start"),
  finish: () => stop("finish"),
  pause: () => stop(),
  discard: () => stop("discard", { episode: scene.episodes.at(-1) }),
};
for (const [id, action] of Object.entries(clicks)) $(id).onclick = () => ($(id).blur(), action());
$("speed").onchange = () => $("speed").blur();

const nameOf = ({ key }) => (key.length === 1 ? key.toLowerCase() : key);
document.addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey || event.target.matches("button, select") || !scene) return;
  const shortcut = { Enter: scene.over ? "next" : "finish", Backspace: "restart", Escape: "pause" }[event.key];
  if (!bound.has(nameOf(event)) && !shortcut) return;
  event.preventDefault();
  if (event.repeat) return;
  if (shortcut) return $(shortcut).hidden || clicks[shortcut]();
  held.add(nameOf(event));
  if (scene.over) return;
  tapped.add(nameOf(event));
  playing = true;
});
document.addEventListener("keyup", (event) => held.delete(nameOf(event)));
addEventListener("blur", () => (held.clear(), scene && stop()));

if (brief.ask) $("goal").textContent = brief.ask;
const row = ([keys, does]) => el("tr", {}, el("td", {}, ...keys.map((key) => el("kbd", {}, NAMES[key] ?? key.toUpperCase()))), el("td", {}, does));
$("legend").append(...controls.legend.map(row));
await send("GET", "scene");
for (;;) {
  const keys = [...new Set([...held, ...tapped])];
  tapped.clear();
  if (!playing || (controls.waits && !keys.length)) await sleep(IDLE);
  else await Promise.all([send("POST", "moves", { keys }), sleep(1000 / controls.moves_per_second / $("speed").value)]);
}
