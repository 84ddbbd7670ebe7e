// Loops the clips of a query together. No clip leads: whatever is done to keep them in step is done to all.

import { $ } from "./dom.js";

const DRIFT = 0.3; // seconds that clips may be apart before all go back to the slowest

const seconds = (item) => (item.steps + item.padding) / item.steps_per_second;

export class Player {
  #videos = [];
  #longest = null;
  #paused = false;
  onstep = null;

  constructor() {
    $("pause").onclick = () => this.toggle();
    $("scrub").oninput = () => this.seek(Number($("scrub").value));
    $("speed").onchange = () => this.#apply();
    const tick = () => {
      if (this.#longest) this.#follow();
      requestAnimationFrame(tick);
    };
    tick();
  }

  get step() {
    return Math.min(Math.floor(Math.min(...this.#times()) * this.#longest.steps_per_second), $("scrub").max);
  }

  play(videos, items) {
    for (const video of this.#videos) video.pause();
    const [longest] = [...items].sort((a, b) => seconds(b) - seconds(a));
    [this.#videos, this.#longest, this.onstep] = [videos, longest, null];
    $("transport").hidden = !longest;
    if (!longest) return;
    $("scrub").max = longest.steps + longest.padding - 1;
    if (videos.some((video) => video.currentTime)) this.#moveTo(0);
    this.#setPaused(false);
  }

  toggle() {
    if (!this.#longest) return;
    if (this.#paused) this.#setPaused(false);
    else this.seek(this.step);
  }

  /** Pauses on a step. */
  seek(step) {
    this.#setPaused(true);
    this.#moveTo((Math.max(0, Math.min(step, $("scrub").max)) + 0.5) / this.#longest.steps_per_second);
  }

  nudge(steps) {
    if (this.#longest) this.seek(this.step + steps);
  }

  changeSpeed(notches) {
    const speed = $("speed");
    speed.selectedIndex = Math.max(0, Math.min(speed.selectedIndex + notches, speed.length - 1));
    this.#apply();
  }

  /** Of the clips that have not ended. A shorter clip rests on its last frame. */
  #times() {
    return this.#videos.filter((video) => !video.ended).map((video) => video.currentTime);
  }

  #moveTo(time) {
    for (const video of this.#videos) video.currentTime = time;
    this.#apply(); // WebKitGTK does not finish seeking in a film that has ended until it is told to play
  }

  #setPaused(paused) {
    this.#paused = paused;
    $("pause").textContent = paused ? "Play" : "Pause";
    this.#apply();
  }

  #apply() {
    const rate = Number($("speed").value);
    for (const video of this.#videos) {
      if (video.playbackRate !== rate) video.playbackRate = rate;
      if (this.#paused) video.pause();
      else if (video.paused && !video.ended) video.play().catch(() => {}); // a failure has its error event
    }
  }

  #follow() {
    if (this.#videos.every((video) => video.readyState >= video.HAVE_CURRENT_DATA && !video.seeking)) {
      const times = this.#times();
      if (!times.length && !this.#paused) this.#moveTo(0);
      else if (Math.max(...times) - Math.min(...times) > DRIFT * $("speed").value) this.#moveTo(Math.min(...times));
      else this.#apply();
    }
    $("scrub").value = this.step;
    this.onstep?.(this.step);
  }
}
