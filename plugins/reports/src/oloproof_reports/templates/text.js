// Drawing what someone wrote: as it is, or from the tree that answer_markup.py made of its Markdown.

const RIGHT_TO_LEFT = /[\p{sc=Arabic}\p{sc=Hebrew}\p{sc=Syriac}\p{sc=Thaana}\p{sc=Nko}\p{sc=Adlam}]/u;
const WORD = /\p{L}[\p{L}\p{M}\p{N}_]*/gu;
const CODE_SPAN = /(`[^`]+`)/;
const FENCE = /^\s*(```|~~~)/;
const TAGS_WITH_DIRECTION = new Set(["p", "h6", "ul", "ol", "blockquote", "table", "th", "td"]);
const TAGS_OF_CODE = new Set(["pre", "code", "small"]);

/**
 * The direction of most of a paragraph's words, or "" if it has none. A browser's own guess takes
 * the first letter, which is wrong for Arabic that starts with a product's name.
 */
function directionOf(prose) {
  const words = prose.match(WORD) ?? [];
  if (words.length === 0) return "";
  const rightToLeft = words.filter((word) => RIGHT_TO_LEFT.test(word)).length;
  return 2 * rightToLeft >= words.length ? "rtl" : "ltr";
}

/** One line, with its code spans kept left to right. */
function drawLine(line) {
  const pieces = line.split(CODE_SPAN);
  const isCode = (index) => index % 2 === 1;
  const prose = pieces.filter((_, index) => !isCode(index)).join(" ");
  const children = pieces.map((piece, index) => (isCode(index) ? el("bdi", { dir: "ltr" }, piece) : piece));
  return el("span", { className: "line", dir: directionOf(prose) || "ltr" }, children, "\n");
}

/** Text exactly as it was written. */
function drawText(text) {
  if (!RIGHT_TO_LEFT.test(text)) return el("div", { className: "text" }, text);
  const lines = [];
  let inCode = false;
  for (const line of text.split("\n")) {
    const isFence = FENCE.test(line);
    if (isFence) inCode = !inCode;
    lines.push(inCode || isFence ? el("span", { className: "line", dir: "ltr" }, `${line}\n`) : drawLine(line));
  }
  return el("div", { className: "text" }, lines);
}

/** The words of a node of markup, without its code and addresses. */
function proseOf(node) {
  if (typeof node === "string") return node;
  if (!Array.isArray(node) || TAGS_OF_CODE.has(node[0])) return "";
  return node.slice(1).map(proseOf).join(" ");
}

function drawMarkup(node) {
  if (typeof node === "string") return node;
  const [tag, ...children] = node;
  const element = el(tag, {});
  if (tag === "ol") element.start = children.shift().start;
  element.append(...children.map(drawMarkup));
  if (TAGS_OF_CODE.has(tag)) element.dir = "ltr";
  if (TAGS_WITH_DIRECTION.has(tag)) {
    const direction = directionOf(proseOf(node));
    if (direction) element.dir = direction;
  }
  return tag === "table" ? el("div", { className: "scrolls" }, element) : element;
}
