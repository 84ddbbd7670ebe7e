// A query in the browser: its films, which load out of sight, and what the rater has said about it before.

import { video } from "./dom.js";
import { named } from "./api.js";
import { clipName } from "./kinds/options.js";
import { subject } from "./subject.js";

export class Card {
  failed = false;

  /**
   * `source` is "lease", "undo" or "history". `standing` is the stored answer that a new one would change,
   * and `draft` what the form starts from. `onchange(card)` hears when the films have loaded, or one has failed.
   */
  constructor({ query, source = "lease", standing = null, draft = standing }, onchange) {
    Object.assign(this, { query, source, standing, draft });
    let loading = subject.text ? 0 : query.items.length;
    this.loaded = !loading;
    const onloadeddata = ({ target }) => {
      target.onloadeddata = null;
      if ((this.loaded = !--loading)) onchange(this);
    };
    const onerror = () => this.failed || ((this.failed = true), onchange(this));
    const film = (item, n) => video(named(item.film), clipName(n, query.items.length), { onloadeddata, onerror });
    this.videos = subject.text ? [] : query.items.map(film);
  }

  /** Browsers allow only so many players, and free them late. */
  discard() {
    for (const each of this.videos) {
      each.onerror = each.onloadeddata = null;
      each.removeAttribute("src");
      each.load();
    }
  }
}
