import { helpFor, optionRow } from "./options.js";

const WORDS = ["Very bad", "Bad", "Fair", "Good", "Very good"];
const OPTIONS = WORDS.map((word, n) => [word, { rating: n + 1 }, `${n + 1}`]);

export const prompt = () => "How good is this clip?";

export const describe = ({ rating }) => `${WORDS[rating - 1]} (${rating} of 5)`;

export const help = () => helpFor(OPTIONS);

export const build = ({ submit }) => optionRow(OPTIONS, submit);
