// The transcript renderer: the blocks of a case, in the order given, grouped by turn.

const BEFORE_TURNS = 0;
const AFTER_TURNS = Infinity;
const LONGEST_PEEK = 240;
// Many tools report a failure only in the words of their result.
const ERROR_LINE = /^(?:result: )?(error\b.*)/im;

/** One side's words. Markdown is rendered, with a button that shows its source. */
function drawSpeech(block) {
  const heading = el("small", {}, block.label);
  const source = drawText(block.text);
  const isSpeech = block.style === "input" || block.style === "output";
  const body = el("div", { className: isSpeech ? "said" : "searched" }, source);
  if (block.markup) {
    const rendered = el("div", { className: "markup" }, block.markup.map(drawMarkup));
    const button = el("button", { className: "link source", ariaPressed: "false" }, "source");
    button.addEventListener("click", () => {
      rendered.hidden = !rendered.hidden;
      source.hidden = !rendered.hidden;
      button.ariaPressed = String(rendered.hidden);
    });
    source.hidden = true;
    body.prepend(rendered);
    heading.append(button);
  }
  return el("div", { className: `block ${block.style}` }, heading, body);
}

/** A system prompt, a tool call or the like. It is folded unless it failed. */
function drawDetail(block) {
  const error = block.kind === "tool" ? block.text.match(ERROR_LINE)?.[1] : undefined;
  const failed = Boolean(block.failed || error);
  // An error comes after the arguments, which may fill the box, so the heading repeats it.
  const peek = failed
    ? el("span", {}, error?.slice(0, LONGEST_PEEK) ?? "failed")
    : el("span", { className: "peek" }, block.text.slice(0, LONGEST_PEEK));
  const summary = el("summary", {}, el("b", { className: "searched" }, block.label), peek);
  const isProse = block.kind === "system" || block.kind === "passage";
  const body = isProse ? drawText(block.text) : el("pre", { dir: "ltr" }, block.text);
  body.classList.add("searched");
  const node = el("details", { className: failed ? "block detail failed" : "block detail", open: failed }, summary, body);
  if (block.kind === "tool") node.dataset.tool = block.label.split(" ").at(-1);
  return node;
}

function drawBlock(block) {
  return block.style === "detail" ? drawDetail(block) : drawSpeech(block);
}

/** Blocks by the number of their turn, so that two transcripts can be lined up. */
function groupByTurn(blocks) {
  const groups = new Map();
  let outside = BEFORE_TURNS;
  for (const block of blocks) {
    if (block.turn !== undefined) outside = AFTER_TURNS;
    const turn = block.turn ?? outside;
    if (!groups.has(turn)) groups.set(turn, []);
    groups.get(turn).push(block);
  }
  return groups;
}

function drawTurn(side, turn, blocks, decorate) {
  if (!blocks) return el("div", { className: "side" });
  const isTurn = turn !== BEFORE_TURNS && turn !== AFTER_TURNS;
  const heading = el("h4", {}, side.name && el("span", {}, side.name));
  const node = el("div", { className: "side", tabIndex: -1 }, (side.name || isTurn) && heading, blocks.map(drawBlock));
  if (isTurn) {
    const title = el("span", {}, `turn ${turn}`);
    heading.append(title);
    node.dataset.turn = turn;
    decorate?.({ side, turn, node, heading, title });
  }
  return node;
}

/**
 * One transcript, or several side by side with their turns lined up. It shows no verdict.
 *
 * `sides` is a list of what `transcript(case)` gives in Python, each perhaps with a `name`.
 * `decorate({ side, turn, node, heading, title })` may add to each turn as it is drawn.
 */
export function drawTranscript(sides, decorate) {
  const groups = sides.map((side) => groupByTurn(side.blocks));
  const turns = new Set(groups.flatMap((byTurn) => [...byTurn.keys()]));
  const transcript = el("div", { className: "transcript" });
  for (const turn of [...turns].sort((a, b) => a - b)) {
    const cells = sides.map((side, index) => drawTurn(side, turn, groups[index].get(turn), decorate));
    transcript.append(el("div", { className: "sides" }, cells));
  }
  return transcript;
}
