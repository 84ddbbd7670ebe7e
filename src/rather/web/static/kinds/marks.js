// Steps are painted good or bad on the clip's timeline.

import { button, el } from "../dom.js";

const BRUSHES = [["Good", 1, "g"], ["Bad", -1, "b"], ["Clear", 0, "x"]];
const WORDS = { 1: "good", 0: "unmarked", "-1": "bad" };

export const prompt = () => "Mark the good and the bad steps: drag along the timeline, or press G or B on each.";

export function describe({ marks }) {
  const count = (mark) => marks.filter((each) => each === mark).length;
  return `${count(1)} good and ${count(-1)} bad steps`;
}

export const help = () => [
  ["Mark this step good, bad or clear", "G", "B", "X"], ["Move", "←", "→", "Home"], ["Send", "Enter"],
];

export function build({ items: [item], draft, player, submit }) {
  const marks = draft?.marks.slice() ?? Array(item.steps).fill(0);
  const cells = marks.map((mark) => el("span", { "data-mark": mark }));
  const timeline = el("div", { className: "timeline", role: "img", "aria-label": "Timeline of marks" }, ...cells);
  const spoken = el("span", { className: "muted", role: "status" });
  const brushes = BRUSHES.map(([name, mark, key]) => button(name, key.toUpperCase(), () => takeBrush(mark)));
  const current = () => Math.min(player.step, item.steps - 1);
  let brush, lastPainted = null, lit;

  function takeBrush(mark) {
    brush = mark;
    brushes.forEach((node, index) => node.setAttribute("aria-pressed", BRUSHES[index][1] === mark));
  }

  function paint(from, to) {
    for (let step = Math.min(from, to); step <= Math.max(from, to); step++) cells[step].dataset.mark = marks[step] = brush;
  }

  function goTo(step) {
    player.seek(Math.min(step, item.steps - 1));
    spoken.textContent = `Step ${current() + 1} of ${item.steps}: ${WORDS[marks[current()]]}`;
  }

  function paintAt({ x }) {
    const { left, width } = timeline.getBoundingClientRect();
    const step = Math.max(0, Math.min(Math.floor(((x - left) / width) * item.steps), item.steps - 1));
    paint(lastPainted ?? step, step);
    goTo((lastPainted = step));
  }

  function markHere(mark) {
    takeBrush(mark);
    paint(current(), current());
    goTo(current() + 1);
  }

  timeline.onpointerdown = (event) => {
    timeline.setPointerCapture(event.pointerId);
    paintAt(event);
  };
  timeline.onpointermove = (event) => lastPainted === null || paintAt(event);
  timeline.onlostpointercapture = () => (lastPainted = null);
  player.onstep = (step) => {
    lit?.classList.remove("now");
    (lit = cells[step])?.classList.add("now");
  };
  takeBrush(1);

  const finish = () => submit({ marks });
  const send = button("Send marks", "Enter", finish, { className: "primary" });
  return {
    controls: [timeline, el("div", { className: "actions" }, spoken, ...brushes, send)],
    keys: {
      ...Object.fromEntries(BRUSHES.map(([, mark, key]) => [key, () => markHere(mark)])),
      ArrowLeft: () => goTo(current() - 1),
      ArrowRight: () => goTo(current() + 1),
      Home: () => goTo(0),
      Enter: finish,
    },
    repeats: true,
  };
}
