// Matching a search, and marking the matches in an open case.

const MOST_MARKS = 1000;

/** Text in the form in which it is compared, so that letter case and width do not matter. */
function fold(text) {
  // Lower case has two sigmas, and which is used depends on the next letter.
  return text.normalize("NFKC").toLowerCase().replaceAll("ς", "σ");
}

function termsOf(search) {
  return fold(search).split(/\s+/).filter(Boolean);
}

/** Where the terms occur in a text, as [start, end] pairs in order, which may overlap. */
function findMatches(text, terms) {
  const foldedText = fold(text);
  if (!terms.some((term) => foldedText.includes(term))) return [];

  // Folding can change a length, so note which character each folded one came from.
  let folded = "";
  const origins = [];
  for (const { segment, index } of new Intl.Segmenter().segment(text)) {
    folded += fold(segment);
    while (origins.length < folded.length) origins.push([index, index + segment.length]);
  }
  const matches = [];
  for (const term of terms) {
    for (let at = folded.indexOf(term); at >= 0; at = folded.indexOf(term, at + term.length)) {
      matches.push([origins[at][0], origins[at + term.length - 1][1]]);
    }
  }
  return matches.sort((a, b) => a[0] - b[0]).slice(0, MOST_MARKS);
}

function markTextNode(node, terms) {
  const text = node.data;
  const pieces = [];
  let done = 0;
  for (const [start, end] of findMatches(text, terms)) {
    if (end <= done) continue;
    const from = Math.max(start, done);
    pieces.push(text.slice(done, from), el("mark", {}, text.slice(from, end)));
    done = end;
  }
  if (pieces.length > 0) node.replaceWith(...pieces, text.slice(done));
}

/** Marks the terms in an open case, unfolds whatever hides a mark, and returns the first mark. */
function markMatches(root, terms, everywhere) {
  if (terms.length === 0) return null;
  for (const area of root.querySelectorAll(everywhere ? ".said, .searched" : ".said")) {
    const walker = document.createTreeWalker(area, NodeFilter.SHOW_TEXT);
    const nodes = [];
    while (walker.nextNode()) nodes.push(walker.currentNode);
    for (const node of nodes) markTextNode(node, terms);
  }
  for (const button of root.querySelectorAll("button.source")) {
    const block = button.closest(".block");
    const onlyInSource = block.querySelector(".text mark") && !block.querySelector(".markup mark");
    if (onlyInSource) button.click();
  }
  const marks = [...root.querySelectorAll("mark")].filter((mark) => !mark.closest("[hidden]"));
  for (const mark of marks) {
    const folded = mark.closest("details");
    if (folded) folded.open = true;
  }
  return marks.find((mark) => mark.closest(".block.input, .block.output")) ?? marks[0] ?? null;
}
