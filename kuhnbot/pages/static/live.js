// Fetch the page again every two seconds, and swap the parts marked data-live that have changed.

const PAUSE = 2000;
let isPressed = false;

function swap(part, fresh) {
  if (!fresh || !part.isConnected || part.innerHTML === fresh.innerHTML) return;
  const selection = getSelection();
  if (!selection.isCollapsed && part.contains(selection.anchorNode)) return; // Someone is copying.
  const scrolled = [...part.querySelectorAll(".scroll")].map((box) => [box.id, box.scrollLeft]);
  const focused = part.contains(document.activeElement) && document.activeElement.getAttribute("href");
  part.replaceWith(fresh);
  for (const [id, left] of scrolled) document.getElementById(id)?.scrollTo(left, 0);
  if (focused) fresh.querySelector(`[href="${CSS.escape(focused)}"]`)?.focus({ preventScroll: true });
}

async function refresh() {
  const response = await fetch(location.href, { signal: AbortSignal.timeout(5 * PAUSE) });
  if (response.status === 403) location.reload(); // The server has restarted, with a new link.
  if (!response.ok) throw new Error(response.statusText);
  const page = new DOMParser().parseFromString(await response.text(), "text/html");
  if (isPressed) return; // A click would be lost with the element that it began on.
  for (const part of document.querySelectorAll("[data-live]")) swap(part, page.getElementById(part.id));
}

async function keepFresh() {
  if (!document.hidden) {
    document.getElementById("offline").hidden = await refresh().then(() => true, () => false);
  }
  setTimeout(keepFresh, PAUSE);
}

if (document.querySelector("[data-live]")) setTimeout(keepFresh, PAUSE);
addEventListener("pointerdown", (event) => (isPressed = event.button === 0));
for (const type of ["pointerup", "pointercancel", "blur"]) addEventListener(type, () => (isPressed = false));
addEventListener("submit", (event) => {
  const question = event.target.dataset.question;
  if (question && !confirm(question)) event.preventDefault();
});
