// A run's page: the report's case list, with the server as its source.

import { browseCases } from "./parts.js";
import { byId, call, drawProblem, fetchBody, fill, pause, withQuery } from "./server.js";

const ROWS_A_PAGE = 200; // As in run_pages.py.
const TYPING_PAUSE_MS = 150;
const summary = document.querySelector("[data-load]");
const address = (what, parameters) => withQuery(`${location.pathname}/${what}`, parameters);
const ask = (what, parameters) => counted(call(address(what, parameters)));

let latestSearch = 0;
let waits = 0; // How many things the list is waiting for.

function counted(promise) {
  waits += 1;
  return promise.finally(() => (waits -= 1));
}

async function find(filters) {
  const ticket = ++latestSearch;
  if (filters.search) await counted(pause(TYPING_PAUSE_MS));
  if (ticket !== latestSearch) throw new Error("A later search took its place.");

  const first = await ask("cases", filters);
  // The server keeps the cases of only a few runs, and has had to start on this one again.
  if (!first.allRead && !byId("reading")) location.reload();
  const fixed = { ...filters, among: first.total };
  const pages = new Map([[0, first]]);

  async function rows(start, end) {
    const firstPage = start - (start % ROWS_A_PAGE);
    const found = [];
    for (let at = firstPage; at < Math.min(end, first.count); at += ROWS_A_PAGE) {
      if (!pages.has(at)) {
        pages.set(at, ask("cases", { ...fixed, start: at }));
        pages.get(at).catch(() => pages.delete(at));
      }
      found.push(...(await pages.get(at)).rows);
    }
    return found.slice(start - firstPage, end - firstPage);
  }

  return { ...first, rows, indexOf: (id, repeat) => ask("position", { ...fixed, id, repeat }) };
}

/** Has the server read the rest of a large run, and then shows the counts that it found. */
async function readTheRest(list) {
  const notice = byId("reading");
  if (!notice) return;
  let step;
  do {
    step = await ask("read-more");
    notice.querySelector("progress").value = step.read;
  } while (!step.done);

  const whole = await fetchBody(`${summary.dataset.load}&same_cases`);
  // A refresh shows what was last drawn, and would drop a view that is still on its way.
  while (waits > 0) await pause(50);
  summary.querySelector(".decision").replaceWith(whole.querySelector(".decision"));
  byId("metadata").replaceChildren(...whole.querySelector("#metadata").children);
  await list.refresh();
  notice.remove();
}

async function followProgress() {
  const notice = byId("under-way");
  if (!notice) return;
  notice.querySelector("button").addEventListener("click", () => location.reload());
  let progress;
  do {
    await pause(1000);
    progress = await call(address("progress"));
    notice.querySelector("progress").value = progress.share;
    notice.querySelector("span").textContent = `${Math.floor(100 * progress.share)}% done`;
  } while (progress.running);
  location.reload();
}

const complain = (error) => summary.prepend(drawProblem(error));
followProgress().catch(complain);
if (await fill(summary)) {
  await fill(summary.querySelector("[data-load]"));
  const list = browseCases({ find, entry: (id, repeat) => ask("case", { id, repeat }) });
  readTheRest(list).catch(complain);
}
