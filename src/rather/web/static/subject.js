// What is being judged: clips of an agent, or a language model's replies. `agent` says that one is being trained,
// and `reward` that a reward for clips is.

export const subject = { text: false, agent: true, reward: true, one: "clip", many: "clips", title: "Clip" };

/** Also hides whatever is marked as being for another. */
export function setSubject({ text, comparing, recorded }) {
  if (text) Object.assign(subject, { text, one: "reply", many: "replies", title: "Reply" });
  Object.assign(subject, { comparing, reward: !text && !comparing, agent: !text && !comparing && !recorded });
  document.body.dataset.subject = subject.many;
  for (const node of document.querySelectorAll("[data-for]")) {
    node.hidden = !(subject[node.dataset.for] ?? node.dataset.for === subject.many);
  }
}
