// What is being judged: clips of an agent, or a language model's replies. `agent` says that one is being trained.

export const subject = { text: false, agent: true, one: "clip", many: "clips", title: "Clip" };

/** Also hides whatever is marked as being for another. */
export function setSubject({ text, comparing }) {
  if (text) Object.assign(subject, { text, one: "reply", many: "replies", title: "Reply" });
  Object.assign(subject, { comparing, agent: !text && !comparing });
  document.body.dataset.subject = subject.many;
  for (const node of document.querySelectorAll("[data-for]")) {
    node.hidden = node.dataset.for === "agent" ? !subject.agent : node.dataset.for !== subject.many;
  }
}
