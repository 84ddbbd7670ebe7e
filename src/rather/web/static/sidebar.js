// Progress, and a film of the agent as it is now.

import { named } from "./api.js";
import { $, looping, showNotices, video } from "./dom.js";
import { counted, openEnded, trainerState } from "./status.js";

/** The film of the run's policy. It is held in memory, so that it plays on when the server has gone. */
export const agent = { src: null };
const unfilmed = $("agent").firstChild;
let asked = { url: null, fetched: null };

export function showProgress(connection, owner) {
  const { labels, total_labels, steps, total_steps, training, accepting, finished, notices } = connection.progress;
  const share = Math.min(1, steps / (total_steps || 1));
  const budget = training && total_labels > 0, open = openEnded(connection.progress);
  Object.assign($("answers"), { hidden: !budget, max: total_labels || 1, value: labels });
  $("answers-text").textContent = budget ? `${labels} of ${total_labels}` : counted(labels, "answer");
  Object.assign($("training"), { hidden: open, value: share });
  $("training-text").textContent = `${open ? counted(steps, "step") : `${Math.floor(100 * share)}%`}, ${trainerState(connection)}`;
  $("done").hidden = !(owner && training && accepting && !finished && connection.up);
  $("done").classList.toggle("primary", open && labels > 0);
  $("no-budget").hidden = $("done").hidden || !open;
  $("unchecked").hidden = !connection.progress.final_labels;
  showNotices($("notices"), notices);
}

/** Resolves once the film is held, or has failed to arrive. */
export function showAgent(url) {
  if (url !== asked.url) asked = { url, fetched: url ? fetchAgent(url).catch(() => (asked.url = undefined)) : dropAgent() };
  return asked.fetched;
}

/** The snapshot that is kept may have no film. */
function dropAgent() {
  URL.revokeObjectURL(agent.src);
  agent.src = null;
  $("agent").replaceChildren(unfilmed);
}

async function fetchAgent(url) {
  const response = await fetch(named(url));
  if (!response.ok) throw new Error(response.statusText);
  const film = await response.blob();
  if (url !== asked.url) return; // overtaken by a later film
  URL.revokeObjectURL(agent.src);
  agent.src = URL.createObjectURL(film);
  const player = $("agent").querySelector("video");
  if (player) player.src = agent.src;
  else $("agent").replaceChildren(video(agent.src, "The agent now", looping()));
}
