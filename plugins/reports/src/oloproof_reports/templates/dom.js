// Building elements. Data enters a page only as text nodes, never as HTML.
// parts.py joins these scripts into one module, so each can use what those before it define.

// From the gravest down, as in outcomes.py.
const OUTCOMES = [
  "regressed", "failed", "missing", "unsettled", "edited", "improved", "added", "passed", "scored", "not applicable",
];
const TONES = {
  regressed: "bad", failed: "bad", missing: "unsure", unsettled: "unsure", edited: "unsure", improved: "good", passed: "good",
};

/** An element with these properties. A child may be a node, a string or a list; false is skipped. */
export function el(tag, properties, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  for (const child of children.flat()) {
    if (child) node.append(child);
  }
  return node;
}

export function byId(id) {
  return document.getElementById(id);
}

function badge(outcome, words = outcome) {
  return el("span", { className: `badge ${TONES[outcome] ?? "none"}` }, words);
}

/** Moves the focus to a node. Focus alone would centre a long turn, and hide its heading. */
function goTo(node) {
  node.focus({ preventScroll: true });
  node.scrollIntoView({ block: "nearest" });
}
