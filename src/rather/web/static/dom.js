// Building the page. Strings only ever become text nodes, so a user's text cannot become markup.

export const $ = (id) => document.getElementById(id);

/** An element. Properties with a dash or named "role" are set as attributes. */
export function el(tag, properties = {}, ...children) {
  const node = document.createElement(tag);
  for (const [name, value] of Object.entries(properties)) {
    if (name.includes("-") || name === "role") node.setAttribute(name, value);
    else node[name] = value;
  }
  node.append(...children.filter((child) => child != null && child !== false));
  return node;
}

export function button(label, hint, onclick, properties = {}) {
  return el("button", { onclick, ...properties }, label, hint && " ", hint && el("kbd", { "aria-hidden": true }, hint));
}

export function video(src, label, properties = {}) {
  return el("video", { src, muted: true, playsInline: true, preload: "auto", "aria-label": label, ...properties });
}

/** The properties of a video that plays by itself, or on request if the viewer has asked for less motion. */
export function looping() {
  const still = matchMedia("(prefers-reduced-motion: reduce)").matches;
  const start = ({ target }) => target.isConnected && target.play().catch(() => {});
  // In WebKitGTK `autoplay` may never start, and `loop` freezes.
  return { controls: still, onloadedmetadata: still ? null : start, onended: ({ target }) => replay(target) };
}

export function replay(video) {
  video.currentTime = 0;
  video.play().catch(() => {}); // a failure has its error event
}

/** Focus does not return to the button that opened it, where Enter or Space would open it again. */
export function openDialog(dialog) {
  if (dialog.open) return;
  document.activeElement.blur();
  dialog.showModal();
}

export function setUpDialogs() {
  for (const closer of document.querySelectorAll("[data-closes]")) {
    closer.addEventListener("click", () => closer.closest("dialog").close());
  }
}

export function showText(node, text) {
  node.hidden = !text;
  if (node.textContent !== text) node.textContent = text;
}

/** Redraws a part only when its data has changed, which keeps focus, playback and screen readers calm. */
export function redraw(node, data, draw) {
  const drawn = JSON.stringify(data);
  if (node.drawn !== drawn) node.replaceChildren(...[draw(data)].flat().filter(Boolean));
  node.drawn = drawn;
}

export function showNotices(node, notices) {
  redraw(node, notices, () => notices.map((text) => el("p", { className: "notice" }, text)));
}

export function setUpTheme() {
  const root = document.documentElement.dataset;
  root.theme = localStorage.theme ?? "";
  $("theme").onclick = () => {
    const dark = root.theme ? root.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
    localStorage.theme = root.theme = dark ? "light" : "dark";
  };
}

export const sleep = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));
