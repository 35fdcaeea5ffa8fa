// "Where to draw the line". The table holds every figure; this chooses a row of it, and adds what each is worth.
"use strict";
(() => {
  const byId = (id) => document.getElementById(id);
  const slider = byId("acting");
  if (!slider) return;
  const rows = [...document.querySelectorAll(".lines tbody tr")];
  const [cost, benefit, best] = ["cost", "benefit", "best"].map(byId);

  function choose(taken) {
    const { told, point } = rows[taken].dataset;
    slider.value = taken;
    slider.setAttribute("aria-valuetext", told);
    byId("acting-on").textContent = told;
    rows.forEach((row, at) => row.classList.toggle("chosen", at === taken));
    point.split(" ").forEach((place, axis) => byId("line-mark").setAttribute(axis ? "cy" : "cx", place));
  }

  const money = (sum) => sum.toLocaleString("en", { maximumFractionDigits: Math.abs(sum) < 1000 ? 2 : 0 }).replace("-", "−");

  function weigh() {
    const invalid = !cost.validity.valid || !benefit.validity.valid;
    const known = !invalid && cost.value !== "" && benefit.value !== "";
    const basis = byId("basis")?.selectedIndex ?? 0;
    const nets = rows.map(({ dataset }) => benefit.value * dataset.caught.split(" ")[basis] - cost.value * dataset.flagged);
    const highest = known ? nets.indexOf(Math.max(...nets)) : -1; // of equal lines, the one that flags fewest
    document.querySelectorAll(".lines .net").forEach((cell) => (cell.hidden = !known));
    rows.forEach((row, at) => {
      row.querySelector(".net").textContent = known ? money(nets[at]) : "";
      row.classList.toggle("best", at === highest);
    });
    best.classList.toggle("answered", known);
    if (!known) return (best.textContent = invalid ? best.dataset.invalid : best.dataset.ask);
    const fields = { "#line": rows[highest].dataset.told, "#net": money(nets[highest]) };
    best.textContent = (highest ? best.dataset.best : best.dataset.none).replace(/#line|#net/g, (name) => fields[name]);
    choose(highest);
  }

  slider.addEventListener("input", () => choose(Number(slider.value)));
  rows.forEach((row, at) => row.addEventListener("click", ({ target }) => target.closest("a") || choose(at)));
  cost.form.addEventListener("input", weigh);
  cost.form.addEventListener("submit", (event) => event.preventDefault());
  choose(Number(slider.value));
})();
