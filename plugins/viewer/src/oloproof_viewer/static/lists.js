// The list of runs and the history: fill each part in turn, and follow the runs under way.

import { fill, pause } from "./server.js";

let parts = [...document.querySelectorAll("[data-load]")];
while (parts.length > 0) {
  for (const part of parts) await fill(part);
  parts = parts.filter((part) => part.querySelector("[data-again]"));
  await pause(1000);
}
