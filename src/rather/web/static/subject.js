// What is being judged: clips of an agent, or a language model's replies.

export const subject = { text: false, one: "clip", many: "clips", title: "Clip" };

/** Also hides whatever is marked as being for the other. */
export function setSubject({ text }) {
  if (text) Object.assign(subject, { text, one: "reply", many: "replies", title: "Reply" });
  document.body.dataset.subject = subject.many;
  for (const node of document.querySelectorAll("[data-for]")) node.hidden = node.dataset.for !== subject.many;
}
