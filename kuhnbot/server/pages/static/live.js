// Fetch the page again every two seconds, and swap the parts marked data-live that have changed.

const PAUSE = 2000;
let isPressed = false;

function holdsTheSelection(part) {
  const selection = getSelection();
  return !selection.isCollapsed && part.contains(selection.anchorNode);
}

// Returns a function that puts the keyboard's focus on the same control in a fresh copy of the part.
function rememberFocus(part) {
  const controlsIn = (element) => [...element.querySelectorAll("a, button, summary, .scroll")];
  const nameOf = (control) => [
    control.closest("[id]").id, // A link to one team may be in the standings and in the cross table.
    control.getAttribute("href") ?? control.form?.action ?? control.tagName,
  ].join();
  const focused = document.activeElement;
  const position = controlsIn(part).indexOf(focused);
  if (position < 0) return () => {};
  // Several links may lead to one page, so it matters which of them had the focus.
  const alikeIn = (element) => controlsIn(element).filter((control) => nameOf(control) === nameOf(focused));
  const number = alikeIn(part).indexOf(focused);
  return (fresh) => {
    // If that link is gone, take the one in its place. Never take a button, which does something else.
    const links = controlsIn(fresh).slice(0, position + 1).filter((control) => control.tagName === "A");
    (alikeIn(fresh)[number] ?? alikeIn(fresh)[0] ?? links.at(-1))?.focus({ preventScroll: true });
  };
}

// Returns false if the part is out of date, because someone may be copying from it.
function swap(part, fresh) {
  if (!fresh || !part.isConnected) return true;
  const isOpen = part.querySelector("details")?.open;
  if (isOpen) fresh.querySelector("details")?.setAttribute("open", "");
  if (part.innerHTML === fresh.innerHTML) return true;
  if (holdsTheSelection(part)) return false;
  const scrolled = [...part.querySelectorAll(".scroll")].map((box) => [box.id, box.scrollLeft]);
  const restoreFocus = rememberFocus(part);
  part.replaceWith(fresh);
  for (const [id, left] of scrolled) document.getElementById(id)?.scrollTo(left, 0);
  restoreFocus(fresh);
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

function refuseALargeFile({ target }) {
  const isTooLarge = target.files?.[0]?.size > target.dataset.mostBytes;
  target.setCustomValidity(isTooLarge ? target.dataset.tooLarge : "");
}

if (document.querySelector("[data-live]")) setTimeout(keepFresh, PAUSE);
addEventListener("pointerdown", (event) => (isPressed = event.button === 0));
for (const type of ["pointerup", "pointercancel", "blur"]) addEventListener(type, () => (isPressed = false));
addEventListener("change", refuseALargeFile);
addEventListener("submit", askBeforeSending);
