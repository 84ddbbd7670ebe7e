// Answers wait here, in order, until the server has stored them. They outlive a reload or a closed tab.

import { api } from "./api.js";
import { sleep } from "./dom.js";

const RETRY = 1000;
const FINAL = [409, 413, 422]; // sending these again could not help

export class Outbox {
  #prefix;
  #listener;
  #sending = null;
  #clock = 0;

  /** The listener hears of `stored(receipt)`, `refused(error)` and `delayed(error)`. */
  constructor(name, listener) {
    this.#prefix = `outbox ${JSON.stringify(name)} `;
    this.#listener = listener;
  }

  get size() {
    return this.#entries().length;
  }

  add(submission) {
    const key = crypto.getRandomValues(new Uint32Array(4)).join("-");
    this.#clock = Math.max(this.#clock + 1, Date.now());
    // An entry for each answer, so that two tabs cannot overwrite each other's.
    localStorage.setItem(`${this.#prefix}${this.#clock} ${key}`, JSON.stringify({ key, ...submission }));
    return this.flush();
  }

  /** Resolves once nothing is left to send. */
  flush() {
    this.#sending ??= this.#send().finally(() => (this.#sending = null));
    return this.#sending;
  }

  async #send() {
    for (let entry; (entry = this.#entries()[0]); ) {
      try {
        const receipt = await api("POST", "/answers", JSON.parse(localStorage.getItem(entry)));
        localStorage.removeItem(entry);
        this.#listener.stored(receipt);
      } catch (error) {
        if (FINAL.includes(error.status)) {
          localStorage.removeItem(entry);
          this.#listener.refused(error);
        } else {
          this.#listener.delayed(error);
          await sleep(RETRY);
        }
      }
    }
  }

  #entries() {
    return Object.keys(localStorage).filter((name) => name.startsWith(this.#prefix)).sort();
  }
}
