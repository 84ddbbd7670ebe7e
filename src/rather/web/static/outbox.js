// First answers wait here, in order, until the server has stored them. They outlive a reload or a closed tab.

import { api, randomKey } from "./api.js";

const FINAL = [409, 413, 422]; // sending these again could not help

export class Outbox {
  /** Why the last attempt left answers unsent, if it did. */
  error = null;
  #prefix;
  #onrefused;
  #sending = null;
  #clock = 0;

  constructor(run, rater, onrefused) {
    this.#prefix = `outbox ${JSON.stringify([run, rater])} `;
    this.#onrefused = onrefused;
  }

  get size() {
    return this.#entries().length;
  }

  add(submission) {
    const key = randomKey();
    this.#clock = Math.max(this.#clock + 1, Date.now());
    // An entry for each answer, so that two tabs cannot overwrite each other's.
    localStorage.setItem(`${this.#prefix}${this.#clock} ${key}`, JSON.stringify({ key, ...submission }));
  }

  /** Sends answers until none is left, or one does not get through. */
  flush() {
    this.#sending ??= this.#send().finally(() => (this.#sending = null));
    return this.#sending;
  }

  async #send() {
    for (let entry; (entry = this.#entries()[0]); localStorage.removeItem(entry)) {
      try {
        await api("POST", "/answers", JSON.parse(localStorage.getItem(entry)));
      } catch (error) {
        if (!FINAL.includes(error.status)) return void (this.error = error);
        this.#onrefused(error);
      }
    }
    this.error = null;
  }

  #entries() {
    return Object.keys(localStorage).filter((name) => name.startsWith(this.#prefix)).sort();
  }
}
