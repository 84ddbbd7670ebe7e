// Progress, and a film of the agent as it is now.

import { $, looping, showNotices, video } from "./dom.js";

let film = null;

export function showProgress(progress, owner) {
  const { labels, total_labels, steps, total_steps, training, finished } = progress;
  const share = Math.min(1, steps / (total_steps || 1));
  Object.assign($("answers"), { max: total_labels || 1, value: labels });
  $("answers-text").textContent = training ? `${labels} of ${total_labels}` : labels;
  $("training").value = share;
  const state = finished ? "finished" : !training ? "stopped" : progress.waiting ? "waiting" : "learning";
  $("training-text").textContent = `${Math.floor(100 * share)}%, ${state}`;
  $("done").hidden = !(owner && training && progress.accepting);
  showNotices($("notices"), progress.notices);
  if (progress.agent_film !== film) showAgent((film = progress.agent_film)).catch(() => (film = null));
}

async function showAgent(url) {
  // Held in memory, so that the last film plays on when the server has gone.
  const response = await fetch(url);
  if (!response.ok) throw new Error(response.statusText);
  const src = URL.createObjectURL(await response.blob());
  const player = $("agent").querySelector("video");
  if (player) {
    URL.revokeObjectURL(player.src);
    player.src = src;
  } else {
    $("agent").replaceChildren(video(src, "The agent now", { ...looping(), controls: !looping().autoplay }));
  }
}
