// Loops the clips of a query on one clock, which is the longest clip's.

import { $ } from "./dom.js";

const DRIFT = 0.08; // seconds that a clip may stray before it is pulled back

const seconds = (item) => (item.steps + item.padding) / item.steps_per_second;

export class Player {
  #videos = [];
  #leader = null;
  #item = null;
  #paused = false;
  onstep = null;

  constructor() {
    $("pause").onclick = () => this.toggle();
    $("scrub").oninput = () => this.seek(Number($("scrub").value));
    $("speed").onchange = () => this.#apply();
    const tick = () => {
      if (this.#leader) this.#follow();
      requestAnimationFrame(tick);
    };
    tick();
  }

  get step() {
    return Math.min(Math.floor(this.#leader.currentTime * this.#item.steps_per_second), $("scrub").max);
  }

  play(videos, items) {
    for (const video of this.#videos) video.pause();
    const lengths = items.map(seconds);
    const longest = lengths.indexOf(Math.max(...lengths));
    [this.#videos, this.#leader, this.#item, this.onstep] = [videos, videos[longest], items[longest], null];
    $("transport").hidden = !this.#leader;
    if (!this.#leader) return;
    $("scrub").max = this.#item.steps + this.#item.padding - 1;
    videos.forEach((video, index) => {
      video.loop = lengths[index] === lengths[longest];
      if (video.currentTime) video.currentTime = 0;
    });
    this.toggle(false);
  }

  toggle(paused = !this.#paused) {
    if (!this.#leader) return;
    this.#paused = paused;
    $("pause").textContent = paused ? "Play" : "Pause";
    this.#apply();
  }

  /** Pauses on a step. */
  seek(step) {
    this.toggle(true);
    const time = (Math.max(0, Math.min(step, $("scrub").max)) + 0.5) / this.#item.steps_per_second;
    for (const video of this.#videos) video.currentTime = time;
  }

  nudge(steps) {
    if (this.#leader) this.seek(this.step + steps);
  }

  changeSpeed(notches) {
    const speed = $("speed");
    speed.selectedIndex = Math.max(0, Math.min(speed.selectedIndex + notches, speed.length - 1));
    this.#apply();
  }

  #apply() {
    for (const video of this.#videos) {
      video.playbackRate = Number($("speed").value);
      if (this.#paused) video.pause();
      else video.play().catch(() => {}); // a film that fails reports it with its error event
    }
  }

  #follow() {
    const time = this.#leader.currentTime;
    for (const video of this.#videos) {
      if (video === this.#leader || video.seeking || this.#leader.seeking || !(time < video.duration)) continue;
      const gap = Math.abs(video.currentTime - time);
      if ((video.loop ? Math.min(gap, video.duration - gap) : gap) > DRIFT) {
        video.currentTime = time;
        this.#apply();
      }
    }
    $("scrub").value = this.step;
    this.onstep?.(this.step);
  }
}
