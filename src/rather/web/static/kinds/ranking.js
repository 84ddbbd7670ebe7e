// Clips are dragged into places, or named from best to worst. Clips in one place tie.

import { button, el } from "../dom.js";
import { subject } from "../subject.js";

const PLACES = ["Best", "2nd", "3rd", "4th", "5th", "6th"];
const TAP = 6; // pixels that a pointer may move and still count as a tap

export const prompt = () => `Rank the ${subject.many}: drag their numbers into places, or pick them from best to worst.`;

export const numbered = true;

export function describe({ ranks }) {
  const tiers = PLACES.map((_, rank) => ranks.flatMap((each, clip) => (each === rank ? [clip + 1] : [])));
  return tiers.filter((tier) => tier.length).map((tier) => tier.join(" = ")).join(" > ");
}

export const help = (k) => [
  ["Place, from best to worst", ...Array.from({ length: k }, (_, n) => `${n + 1}`)],
  ["Tie the next with the last", "="], ["Take the last back", "Backspace"], ["Send", "Enter"],
];

export function build({ items, draft, submit }) {
  const ranks = draft?.ranks.slice() ?? items.map(() => null);
  let placed = draft ? items.map((_, clip) => clip).sort((a, b) => ranks[a] - ranks[b]) : [];
  let tying = false;

  const tier = (name, className) => el("div", { className, role: "group", "aria-label": name }, el("span", {}, name));
  const unplaced = tier("To place", "tier unplaced");
  const tiers = items.map((_, rank) => tier(PLACES[rank], "tier"));
  const chips = items.map((_, clip) => chip(clip));
  const tie = button("Tie with last", "=", toggleTie);
  const send = button("Send ranking", "Enter", finish, { className: "primary" });
  const spoken = el("span", { className: "muted", role: "status" });

  function place(clip, rank) {
    ranks[clip] = rank;
    placed = [...placed.filter((other) => other !== clip), ...(rank === null ? [] : [clip])];
    tying = false;
    draw();
  }

  function pick(clip) {
    if (ranks[clip] !== null) return place(clip, null);
    const last = Math.max(-1, ...ranks.filter((rank) => rank !== null));
    place(clip, tying && last >= 0 ? last : Math.min(last + 1, items.length - 1));
  }

  function toggleTie() {
    tying = !tying;
    draw();
  }

  function finish() {
    const used = [...new Set(ranks)].sort();
    if (!ranks.includes(null)) submit({ ranks: ranks.map((rank) => used.indexOf(rank)) });
  }

  function chip(clip) {
    const node = el("button", { className: "chip", "aria-label": `${subject.title} ${clip + 1}` }, `${clip + 1}`);
    let start = null;
    node.onclick = (event) => event.detail || pick(clip); // by key; pointers are handled below
    node.onpointerdown = (event) => {
      start = event;
      node.setPointerCapture(event.pointerId);
    };
    node.onpointermove = ({ x, y }) => {
      if (start) node.style.translate = `${x - start.x}px ${y - start.y}px`;
    };
    node.onpointercancel = () => ([start, node.style.translate] = [null, ""]);
    node.onpointerup = ({ x, y }) => {
      if (!start) return;
      const tapped = Math.hypot(x - start.x, y - start.y) < TAP;
      node.onpointercancel();
      node.blur();
      const rank = tiers.findIndex((each) => document.elementsFromPoint(x, y).includes(each));
      if (tapped) pick(clip);
      else place(clip, rank < 0 ? null : rank);
    };
    return node;
  }

  function draw() {
    const focused = chips.find((node) => node === document.activeElement);
    chips.forEach((node, clip) => (tiers[ranks[clip]] ?? unplaced).append(node));
    focused?.focus();
    tie.setAttribute("aria-pressed", tying);
    send.disabled = ranks.includes(null);
    spoken.textContent = describe({ ranks });
  }

  draw();
  const keys = Object.fromEntries(items.map((_, clip) => [clip + 1, () => pick(clip)]));
  return {
    controls: [el("div", { className: "tiers" }, unplaced, ...tiers), el("div", { className: "actions" }, spoken, tie, send)],
    keys: { ...keys, "=": toggleTie, Enter: finish, Backspace: () => placed.length && place(placed.at(-1), null) },
    pick,
  };
}
