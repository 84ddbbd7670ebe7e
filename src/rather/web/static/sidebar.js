// Progress, and a film of the agent as it is now.

import { named } from "./api.js";
import { $, looping, showNotices, video } from "./dom.js";
import { trainerState } from "./status.js";

/** The agent's latest film. It is held in memory, so that it plays on when the server has gone. */
export const agent = { src: null };
let asked = { url: null, fetched: null };

export function showProgress(connection, owner) {
  const { labels, total_labels, steps, total_steps, training, accepting, finished, notices } = connection.progress;
  const share = Math.min(1, steps / (total_steps || 1));
  Object.assign($("answers"), { max: total_labels || 1, value: labels });
  $("answers-text").textContent = training ? `${labels} of ${total_labels}` : labels;
  $("training").value = share;
  $("training-text").textContent = `${Math.floor(100 * share)}%, ${trainerState(connection)}`;
  $("done").hidden = !(owner && training && accepting && !finished && connection.up);
  showNotices($("notices"), notices);
}

/** Resolves once the film is held, or has failed to arrive. */
export function showAgent(url) {
  if (url && url !== asked.url) asked = { url, fetched: fetchAgent(url).catch(() => (asked.url = null)) };
  return asked.fetched;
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
