// The words for the state of the run.

import { subject } from "./subject.js";

/** Whether the run has a finished agent to show. */
export const taught = (progress) => subject.agent && progress.finished && progress.steps >= progress.total_steps;

/** One word, for the trainer. */
export function trainerState({ progress, up }) {
  if (progress.finished) return "finished";
  if (progress.stopped || !progress.training) return "stopped";
  return !up ? "no news" : progress.waiting ? "waiting" : "learning";
}

/** Why there is no query on the stage. */
export function idleText(connection, owner, unsent) {
  const { progress, up, trouble } = connection;
  if (!progress) return "Loading…";
  const thanks = owner ? "" : " Thank you.";
  if (taught(progress)) return `Training has finished and the agent is saved.${thanks}`;
  if (progress.finished && subject.agent) return "No agent was trained: no answer that counts prefers anything.";
  if (progress.finished && !unsent) return "Every answer is saved. Thank you.";
  if (!up) return trouble;
  if (unsent) return "Sending your answer…";
  if (progress.excluded) return "The run's owner has excluded your answers, so you are asked no more.";
  if (!progress.training) return `There are no open queries for you.${thanks}`;
  if (!progress.accepting) return `No more answers are needed from you.${subject.agent ? " The agent is still training." : thanks}`;
  if (progress.exhausted) {
    return `You have answered all that you can. What is left waits for other raters.${thanks || " The dashboard lists it."}`;
  }
  return subject.text ? "Fetching the next replies…" : "Filming the next clips…";
}

/** What has gone wrong, and what becomes of answers meanwhile. Empty if nothing has. */
export function troubleText(connection, outbox, owner, answering) {
  const trouble = connection.trouble || (outbox.size && outbox.error?.message);
  if (!trouble) return "";
  const gone = connection.progress?.stopped;
  const when = gone ? "when the run is served at this address again" : "when it can";
  const count = outbox.size === 1 ? "1 unsent answer, and will send it" : `${outbox.size} unsent answers, and will send them`;
  return [
    trouble,
    outbox.size ? `This browser is keeping ${count} ${when}.` : answering && `If you answer, this browser will keep it and send it ${when}.`,
    !connection.up && "Meanwhile, nothing can be undone or changed.",
    gone && !owner && !connection.progress.finished && "Ask the run's owner to resume it: this page will then go on by itself.",
  ].filter(Boolean).join(" ");
}
