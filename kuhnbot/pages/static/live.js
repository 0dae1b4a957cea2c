// Fetch the page again every two seconds, and swap the parts marked data-live that have changed.

const PAUSE = 2000;
let isPressed = false;

function holdsTheSelection(part) {
  const selection = getSelection();
  return !selection.isCollapsed && part.contains(selection.anchorNode);
}

// Returns false if the part is out of date, because someone may be copying from it.
function swap(part, fresh) {
  if (!fresh || !part.isConnected) return true;
  const isOpen = part.querySelector("details")?.open;
  if (isOpen) fresh.querySelector("details")?.setAttribute("open", "");
  if (part.innerHTML === fresh.innerHTML) return true;
  if (holdsTheSelection(part)) return false;
  const scrolled = [...part.querySelectorAll(".scroll")].map((box) => [box.id, box.scrollLeft]);
  const focused = part.contains(document.activeElement) && document.activeElement.getAttribute("href");
  part.replaceWith(fresh);
  for (const [id, left] of scrolled) document.getElementById(id)?.scrollTo(left, 0);
  if (focused) fresh.querySelector(`[href="${CSS.escape(focused)}"]`)?.focus({ preventScroll: true });
  return true;
}

async function refresh() {
  const response = await fetch(location.href, { signal: AbortSignal.timeout(5 * PAUSE) });
  if (response.status === 403) location.reload(); // The server has restarted, with a new link.
  if (!response.ok) throw new Error(response.statusText);
  const page = new DOMParser().parseFromString(await response.text(), "text/html");
  if (isPressed) return; // A click would be lost with the element that it began on.
  const parts = [...document.querySelectorAll("[data-live]")];
  const areUpToDate = parts.map((part) => swap(part, page.getElementById(part.id)));
  document.getElementById("paused").hidden = !areUpToDate.includes(false);
}

async function keepFresh() {
  if (!document.hidden) {
    const hasContact = await refresh().then(() => true, () => false);
    document.getElementById("offline").hidden = hasContact;
  }
  setTimeout(keepFresh, PAUSE);
}

function askBeforeSending(event) {
  const form = event.target;
  if (!form.dataset.question) return;
  if (!confirm(form.dataset.question)) return event.preventDefault();
  // These fields tell the server that the teacher has agreed.
  for (const field of form.querySelectorAll("input:disabled")) field.disabled = false;
}

if (document.querySelector("[data-live]")) setTimeout(keepFresh, PAUSE);
addEventListener("pointerdown", (event) => (isPressed = event.button === 0));
for (const type of ["pointerup", "pointercancel", "blur"]) addEventListener(type, () => (isPressed = false));
addEventListener("submit", askBeforeSending);
