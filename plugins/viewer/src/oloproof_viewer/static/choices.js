// The answers that a person chooses from, and the key for each.

import { el } from "./parts.js";

const TONES = { pass: "good", fail: "bad" };
const PAIR_WORDS = { A: "A is better", B: "B is better", tie: "A tie" };
const LETTERS = { "pass,fail": ["p", "f"], "A,B,tie": ["a", "b", "="] };

/** A key for each choice. A choice that is a number has only its own digit, so none can mislead. */
function keysFor(choices) {
  if (choices.some((choice) => /^-?\d+$/.test(choice))) {
    return choices.map((choice) => (/^\d$/.test(choice) ? choice : ""));
  }
  return LETTERS[choices.join()] ?? choices.map((_, index) => (index < 9 ? String(index + 1) : ""));
}

function drawScoreField([low, high], choose) {
  const words = `Score, ${low} to ${high}`;
  const field = el("input", { id: "score", type: "number", min: low, max: high, step: "any", required: true });
  Object.assign(field, { placeholder: words, ariaLabel: words });
  const form = el("form", { className: "inline" }, field, el("button", { className: "button" }, "Save"));
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    choose(field.value);
  });
  return form;
}

/** The controls for a question. `choose(answer)` is called with the one that the person picks. */
export function drawChoices({ choices, range }, choose) {
  if (choices.length === 0) return [drawScoreField(range, choose)];
  const keys = keysFor(choices);
  return choices.map((choice, index) => {
    const key = keys[index];
    const words = choices.join() === "A,B,tie" ? PAIR_WORDS[choice] : choice;
    const hint = key && key !== words && el("kbd", { ariaHidden: "true" }, key.toUpperCase());
    const button = el("button", { className: `choice ${TONES[choice] ?? ""}`, value: choice }, words, hint);
    button.dataset.key = key;
    // The second half of a double click would answer the next case unseen.
    button.addEventListener("click", (event) => event.detail < 2 && choose(choice));
    return button;
  });
}

export function drawVote({ by, answer, comment, turn }) {
  return el(
    "div",
    { className: "said-by" },
    el("b", {}, by),
    el("span", { className: `badge ${TONES[answer] ?? "none"}` }, answer),
    turn && el("small", {}, `turn ${turn}`),
    comment && el("blockquote", { className: "text", dir: "auto" }, comment),
  );
}
