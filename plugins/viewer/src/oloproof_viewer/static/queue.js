// A queue of cases to label, or of splits to settle. The page moves on only once an answer is stored.

import { drawChoices, drawVote } from "./choices.js";
import { byId, drawTranscript, el } from "./parts.js";
import { call, rememberName, withQuery } from "./server.js";

const root = byId("queue");
const comment = byId("comment");
const settler = byId("by"); // Only the page for settling asks for a name.
const ask = (what, parameters, body) => call(withQuery(`${root.dataset.calls}/${what}`, parameters), body);

let items = []; // Each has a `key`, its stored `label` or null, and perhaps a `draft` of a comment and a turn.
let at = 0; // The index of the item on screen. One past the last is the closing message.
let markedTurn = null;
const undoable = [];

/** Does one thing at a time, so that a key that is pressed early cannot answer an unseen case. */
async function act(action) {
  if (root.ariaBusy === "true") return;
  root.ariaBusy = "true";
  byId("problem").hidden = true;
  try {
    await action();
  } catch (error) {
    byId("problem").textContent = error.message;
    byId("problem").hidden = false;
  }
  root.ariaBusy = "false";
}

async function store(item, label) {
  byId("status").textContent = "";
  if (settler && !settler.value.trim()) {
    settler.focus();
    throw new Error("Give your name first. It is recorded with your answer.");
  }
  const body = { key: item.key, answer: null, ...label, ...(settler && { by: settler.value }) };
  await ask("answer", {}, body).catch((error) => {
    throw new Error(`Not saved: ${error.message}`);
  });
  item.label = label;
}

function notes() {
  return { comment: comment.value.trim() || null, turn: markedTurn };
}

/** Whether the comment or the turn on screen differs from that of the stored label. */
function hasEdits() {
  const label = items[at]?.label;
  return Boolean(label) && (label.comment !== notes().comment || label.turn !== notes().turn);
}

async function answer(choice) {
  const item = items[at];
  const step = { index: at, label: item.label, draft: notes() };
  await store(item, { answer: choice, ...notes() });
  undoable.push(step);
  byId("status").textContent = `Saved: ${choice} for case ${at + 1}.`;
  const next = items.findIndex((other, index) => index > at && !other.label);
  await show(next < 0 ? items.length : next);
}

async function saveEdits() {
  if (!hasEdits()) return;
  await store(items[at], { ...items[at].label, ...notes() });
  byId("status").textContent = `Saved: your notes on case ${at + 1}.`;
}

/** Goes to another case. Notes on one without an answer are kept until the person comes back. */
async function move(index) {
  await saveEdits();
  if (items[at]) items[at].draft = notes();
  await show(index);
}

async function undo() {
  const { index, label, draft } = undoable.at(-1);
  await store(items[index], label);
  undoable.pop();
  items[index].draft = draft;
  byId("status").textContent = `Took back your answer for case ${index + 1}.`;
  await show(index);
}

function mark(turn) {
  markedTurn = turn;
  for (const button of root.querySelectorAll("button.mark")) {
    const side = button.closest(".side");
    const isMarked = Number(side.dataset.turn) === turn;
    side.classList.toggle("marked", isMarked);
    button.ariaPressed = String(isMarked);
    button.textContent = isMarked ? "Marked" : "Mark this turn";
  }
}

function markNextTurn() {
  const turns = [...root.querySelectorAll("[data-turn]")];
  const next = turns.find((node) => Number(node.dataset.turn) > (markedTurn ?? 0));
  mark(next ? Number(next.dataset.turn) : null);
  next?.scrollIntoView();
}

function addMarkButton({ turn, heading }) {
  const button = el("button", { className: "link mark" });
  button.addEventListener("click", () => {
    mark(turn === markedTurn ? null : turn);
    act(saveEdits);
  });
  heading.append(button);
}

function drawCase(item, shown) {
  byId("shown").replaceChildren(drawTranscript(shown.sides, settler ? undefined : addMarkButton));
  byId("expected").textContent = shown.expected;
  byId("votes").replaceChildren(...(item.votes ?? []).map(drawVote));
  byId("turn-key").hidden = !root.querySelector("button.mark");
  const given = item.label ?? item.draft;
  comment.value = given?.comment ?? "";
  mark(given?.turn ?? null);
  for (const button of root.querySelectorAll(".choice")) {
    button.ariaPressed = String(button.value === item.label?.answer);
  }
  if (byId("score")) byId("score").value = item.label?.answer ?? "";
}

function drawEnd(left) {
  byId("end").className = `card decision ${left ? "unsure" : "good"}`;
  byId("end").querySelector("h1").textContent = left ? `${left} still to do` : "All done. Thank you!";
  byId("resume").hidden = !left;
}

async function show(index) {
  const item = items[index];
  const shown = item && (await ask("case", { key: item.key }));
  const done = items.filter((each) => each.label).length;
  at = index;
  if (item) drawCase(item, shown);
  else drawEnd(items.length - done);

  byId("end").hidden = Boolean(item);
  byId("shown").hidden = byId("answer").hidden = !item;
  byId("reference").hidden = !shown?.expected;
  byId("votes").hidden = !item?.votes;
  byId("place").textContent = item ? `Case ${index + 1} of ${items.length}` : "The end of the queue";
  byId("tally").textContent = `${done} of ${items.length} answered`;
  byId("progress").value = done / (items.length || 1);
  byId("back").disabled = index === 0;
  byId("skip").disabled = !item;
  byId("skip").firstChild.textContent = item?.label ? "Next" : "Skip";
  byId("undo").disabled = undoable.length === 0;
  scrollTo(0, 0);
  byId(item && byId("score") ? "score" : "place").focus({ preventScroll: true });
}

function onKey(event) {
  if (event.ctrlKey || event.metaKey || event.altKey || event.isComposing) return;
  if (event.key === "Escape") return byId("place").focus({ preventScroll: true });
  const key = event.key.toLowerCase();
  const isInScore = event.target.id === "score" && "sutc".includes(key);
  if (event.repeat || (event.target.matches("input, textarea") && !isInScore)) return;

  const buttons = { s: byId("skip"), arrowright: byId("skip"), arrowleft: byId("back"), u: byId("undo") };
  const button = buttons[key] ?? [...root.querySelectorAll(".choice")].find((each) => each.dataset.key === key);
  if (button?.offsetParent) button.click();
  else if (key === "c") comment.focus();
  else if (key === "t" && !settler) markNextTurn();
  else return;
  event.preventDefault();
}

function firstUnanswered() {
  const index = items.findIndex((item) => !item.label);
  return index < 0 ? items.length : index;
}

async function start() {
  const queue = await ask("queue");
  items = queue.items;
  byId("rubric").textContent = queue.rubric;
  byId("choices").replaceChildren(...drawChoices(queue, (choice) => act(() => answer(choice))));
  const linked = items.findIndex((item) => `#${item.key}` === location.hash);
  await show(linked < 0 ? firstUnanswered() : linked);
}

rememberName(settler);
byId("undo").hidden = Boolean(settler); // A settlement is changed by going back and answering again.
byId("undo").addEventListener("click", () => act(undo));
byId("back").addEventListener("click", () => act(() => move(at - 1)));
byId("skip").addEventListener("click", () => act(() => move(at + 1)));
byId("resume").addEventListener("click", () => act(() => move(firstUnanswered())));
addEventListener("keydown", onKey);
addEventListener("beforeunload", (event) => hasEdits() && event.preventDefault());
root.ariaBusy = "false";
act(start);
