// Whether the rater can have seen the query on the stage, and for how long they have judged it.

import { $ } from "./dom.js";

const GLANCE = 250; // nobody judges anything this quickly
const DOUBLE_CLICK = 900; // the slowest that Windows can be set to

export class Attention {
  seen = false;
  #card = null;
  #since = 0;
  #timer;
  #click = { card: null, time: -Infinity };

  constructor() {
    document.addEventListener("click", (event) => this.#screen(event), { capture: true });
    // Time spent reading, or in another tab, is not time spent judging.
    const restart = () => (this.#since = performance.now());
    document.addEventListener("visibilitychange", restart);
    document.addEventListener("close", restart, { capture: true });
  }

  get seconds() {
    return (performance.now() - this.#since) / 1000;
  }

  /** The card that the rater can now see, or null. */
  turnTo(card) {
    if (card === this.#card) return;
    [this.#card, this.#since] = [card, performance.now()];
    const setSeen = (seen) => ($("stage").dataset.ready = this.seen = seen);
    setSeen(false);
    clearTimeout(this.#timer);
    if (card) this.#timer = setTimeout(setSeen, GLANCE, true);
  }

  /** The second half of a double click must not answer the query that the first half brought. */
  #screen(event) {
    if (!event.detail) return; // a key
    const second = event.detail > 1 || event.timeStamp - this.#click.time < DOUBLE_CLICK;
    const answers = event.target.closest("#stage figure, #controls, #skip");
    if (second && answers && this.#click.card !== this.#card) event.stopPropagation();
    else this.#click = { card: event.target.closest("dialog") ? null : this.#card, time: event.timeStamp };
  }
}
