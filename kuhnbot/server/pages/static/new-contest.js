// Keep the form for a new contest in step with what the teacher has chosen.

const form = document.getElementById("new-contest");
const { kind, matches, seats } = form.elements;

function showWhatApplies() {
  const isLeague = kind.value === "league";
  for (const part of document.querySelectorAll(".for-a-league")) part.hidden = !isLeague;
  matches.disabled = !isLeague; // A hidden field with a wrong value would block the form.
}

function showPrecision() {
  if (!matches.validity.valid || !seats.validity.valid) return;
  const teams = Number(seats.value) || Math.min(Math.max(form.dataset.teams, 2), seats.max);
  const each = (teams - 1) * matches.value;
  const margin = form.dataset.marginOfOneMatch / Math.sqrt(each);
  document.getElementById("teams").textContent = teams;
  document.getElementById("each").textContent = each.toLocaleString("en");
  document.getElementById("margin").textContent = (100 * margin).toFixed(1);
}

function update() {
  showWhatApplies();
  showPrecision();
}

form.addEventListener("input", update);
addEventListener("pageshow", update); // After Back, the browser puts the old choices in again.
update();
