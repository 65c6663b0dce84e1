// Talking to the viewer. What goes wrong is thrown as an Error whose message a person can read.

import { el } from "./parts.js";

const UNREACHABLE = "The viewer cannot be reached. Check that it is running, and try again.";

export const pause = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));

/** An address with the page's own query, which names the baseline or the criterion, and more. */
export function withQuery(path, parameters = {}) {
  const own = Object.fromEntries(new URLSearchParams(location.search));
  return `${path}?${new URLSearchParams({ ...own, ...parameters })}`;
}

/** The JSON at an address. With a body, it is a POST. */
export async function call(address, body) {
  const post = { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(body) };
  const response = await fetch(address, body ? post : {}).catch(() => {
    throw new Error(UNREACHABLE);
  });
  if (!response.ok) throw new Error(await response.text());
  return response.json();
}

/** The body of the HTML at an address. The content policy lets no script parse HTML from text. */
export function fetchBody(address) {
  return new Promise((resolve, reject) => {
    const request = new XMLHttpRequest();
    request.open("GET", address);
    request.setRequestHeader("Accept", "text/html");
    request.responseType = "document";
    request.onerror = () => reject(new Error(UNREACHABLE));
    request.onload = () => {
      const body = request.response?.body;
      if (request.status === 200) resolve(body);
      else reject(new Error(body?.querySelector(".lead").textContent ?? UNREACHABLE));
    };
    request.send();
  });
}

export function drawProblem(error) {
  return el("p", { className: "card bad", role: "alert" }, error.message);
}

/** Fills a part of the page that the server left for later. Gives whether that worked. */
export async function fill(part) {
  try {
    part.replaceChildren(...(await fetchBody(part.dataset.load)).childNodes);
    return true;
  } catch (error) {
    part.replaceChildren(drawProblem(error));
    return false;
  } finally {
    part.ariaBusy = "false";
  }
}

/** Keeps the owner's name in a field from one page to the next. */
export function rememberName(field) {
  if (!field) return;
  field.value = localStorage.getItem("name") ?? "";
  field.addEventListener("input", () => localStorage.setItem("name", field.value));
}
