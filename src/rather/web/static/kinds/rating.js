import { optionRow } from "./options.js";

const WORDS = ["Very bad", "Bad", "Fair", "Good", "Very good"];

export const prompt = () => "How good is this clip?";

export const describe = ({ rating }) => `${WORDS[rating - 1]} (${rating} of 5)`;

export const build = ({ submit }) => optionRow(WORDS.map((word, n) => [word, { rating: n + 1 }, `${n + 1}`]), submit);
