// Follows the run's progress, which also tells the server that this page is open.

import { api, randomKey } from "./api.js";

const POLL = 500;

export class Connection {
  /** The last that was heard. It outlives the server. */
  progress = null;
  /** Why the last request failed, if it did. */
  error = null;
  #page = randomKey();
  #listener;
  #asked = 0;
  #heard = 0;

  /** The listener is called after each request. A server that is going waits for what it returns. */
  constructor(listener) {
    this.#listener = listener;
  }

  get up() {
    return Boolean(this.progress) && !this.progress.stopped && !this.error;
  }

  /** Why the server is not up, as a sentence. */
  get trouble() {
    if (this.progress?.stopped && !this.error?.status) {
      return this.progress.finished ? "The run has finished, and its server has closed." : "The run has stopped.";
    }
    return this.error?.message ?? "";
  }

  async check() {
    const number = ++this.#asked;
    const news = await api("GET", `/progress?page=${this.#page}`).then(
      (progress) => ({ progress, error: null }),
      (error) => ({ error }),
    );
    if (number < this.#heard) return; // overtaken by a later reply
    this.#heard = number;
    Object.assign(this, news);
    const shown = this.#listener();
    if (!news.progress?.stopped) return;
    await shown;
    await api("DELETE", `/pages/${this.#page}`).catch(() => {}); // it may have gone already
  }

  async follow() {
    const timer = new Worker("/static/timer.js");
    for (;;) {
      await this.check();
      await new Promise((resolve) => {
        const wait = this.up && !document.hidden ? POLL : 2 * POLL;
        timer.onmessage = resolve;
        timer.postMessage(wait);
        setTimeout(resolve, wait + POLL); // the network may have dropped before the worker was loaded
      });
    }
  }
}
