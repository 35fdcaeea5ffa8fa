// Sorting, filtering, lighting, links, printing and copying. Each part does nothing if a user's template has removed its elements.
"use strict";
(() => {
  const one = (selector) => document.querySelector(selector);
  const all = (selector) => [...document.querySelectorAll(selector)];
  const on = (selector, event, act) => all(selector).forEach((element) => element.addEventListener(event, act));
  const table = one("table.rules");
  const rows = all("table.rules tbody tr");

  // The table of rules. `view` is all that the reader has changed of it.
  const AS_APPLIED = { filter: "", outcome: "", column: 0, rising: true, limit: Number(table?.dataset.page) };
  let view = AS_APPLIED;
  const idOf = (row) => row.querySelector(".id").textContent.toLowerCase();
  const ids = new Set(rows.map(idOf));
  const texts = new Map();
  const textOf = (row) => {
    if (!texts.has(row)) {
      const parts = row.querySelectorAll(".when p, strong, .prose, .chip, .status b");
      texts.set(row, [...parts].map((part) => part.textContent).join(" ").toLowerCase());
    }
    return texts.get(row);
  };

  // An id names its own rule alone, so R1 is not R10. Any other word must be in the rule's text.
  function matcher({ filter, outcome }) {
    const typed = filter.trim().toLowerCase();
    const words = ids.has(typed) ? [typed] : typed.split(/\s+/).filter(Boolean);
    const named = words.filter((word) => ids.has(word));
    const others = words.filter((word) => !ids.has(word));
    return (row) => (!outcome || row.dataset.outcome === outcome)
      && (!named.length || named.includes(idOf(row)))
      && others.every((word) => textOf(row).includes(word));
  }

  // Rules with no figure go last either way.
  function sorted({ column, rising }) {
    const keyed = rows.map((row, at) => [column ? parseFloat(row.dataset.keys.split(" ")[column - 1]) : at, row]);
    keyed.sort(([a], [b]) => isNaN(a) - isNaN(b) || (rising ? a - b : b - a) || 0);
    return keyed.map(([, row]) => row);
  }

  function draw(wanted) {
    if (!table) return;
    const order = sorted(wanted);
    const body = table.tBodies[0];
    if ([...body.rows].some((row, at) => row !== order[at])) body.replaceChildren(...order);
    for (const button of all("[data-sort]")) {
      const heading = button.closest("th");
      if (Number(button.dataset.sort) !== wanted.column) heading.removeAttribute("aria-sort");
      else heading.setAttribute("aria-sort", wanted.rising ? "ascending" : "descending");
    }
    const matches = matcher(wanted);
    const fallback = rows.at(-1);
    let found = 0;
    for (const row of order) {
      const filtered = row.classList.toggle("filtered", !matches(row));
      if (row !== fallback) row.classList.toggle("later", !filtered && ++found > wanted.limit);
    }
    const moved = order.some((row, at) => row !== rows[at]);
    table.classList.toggle("rearranged", moved || !rows.every(matches));
    one("#show-all")?.toggleAttribute("hidden", found <= wanted.limit);
    const status = one("#shown");
    if (!status) return;
    const [shown, total] = [Math.min(found, wanted.limit), rows.length - 1];
    const count = (matches(fallback) ? status.dataset.default : status.dataset.some)
      .replace("#shown", shown.toLocaleString("en")).replace("#all", total.toLocaleString("en"));
    const partial = shown < total || !matches(fallback);
    status.textContent = [partial && count, moved && status.dataset.sorted].filter(Boolean).join(" ");
  }

  function change(changes) {
    view = { ...view, ...changes };
    for (const control of all("#filter, #outcome")) {
      if (control.value !== view[control.id]) control.value = view[control.id];
    }
    draw(view);
  }

  on("#filter, #outcome", "input", ({ target }) => change({ [target.id]: target.value }));
  on("#show-all", "click", () => {
    const next = one("table.rules tr.later");
    change({ limit: rows.length });
    next?.querySelector("a")?.focus();
  });
  on("[data-sort]", "click", ({ currentTarget: button }) => {
    const column = Number(button.dataset.sort);
    change({ column, rising: column === view.column ? !view.rising : column === 0 });
  });
  change({});

  // The tree.
  const tree = one(".tree");
  const chooser = one("#lit-rule");
  const folds = all(".canvas input");

  function fit() {
    if (tree) tree.style.setProperty("--width", (tree.scrollWidth / parseFloat(getComputedStyle(tree).fontSize)) * 1.02);
  }

  function* above(node) {
    while ((node = node.parentElement.closest("li"))) yield node;
  }

  function unfoldTo(node) {
    for (const parent of above(node)) parent.querySelector(":scope > input").checked = true;
    if (!node.querySelector(":scope > div > .card").offsetParent) one("#passed").checked = true;
  }

  // Only a leaf rule follows branches. Any other has just its tests from the tree, so only their splits are marked.
  function light(way) {
    all(".tree .path, .tree .cited").forEach((node) => node.classList.remove("path", "cited"));
    if (!tree || !chooser) return;
    tree.classList.toggle("lighting", Boolean(way));
    chooser.value = way?.id ?? "";
    const status = one("#lit-status");
    status.replaceChildren();
    const row = way && document.getElementById(way.id.replace("way", "rule"));
    if (!row) return;
    const leaf = document.getElementById(way.dataset.leaf || "-");
    const cards = way.dataset.splits.split(" ").map((id) => tree.querySelector(`a.card[href="#split-${id}"]`));
    const nodes = leaf ? [leaf, ...above(leaf)] : cards.filter(Boolean).map((card) => card.closest("li"));
    for (const node of nodes) {
      node.classList.add("cited", ...(leaf ? ["path"] : []));
      unfoldTo(node);
    }
    status.append(row.querySelector(".id").cloneNode(true));
    row.querySelectorAll(".when > div").forEach((clause, at) =>
      status.append(at ? ` ${clause.firstChild.textContent.toLowerCase()} ` : " ", ...clause.querySelector("p").cloneNode(true).childNodes));
    const remarks = [!leaf && status.dataset.marked, !leaf && nodes.length < cards.length && status.dataset.undrawn];
    const remark = Object.assign(document.createElement("small"), { textContent: remarks.filter(Boolean).join(" ") });
    status.append(" → ", row.querySelector(".chip").cloneNode(true), remark);
    fit();
    return nodes[0]?.querySelector(".card");
  }

  const bringIntoView = (card) => card?.scrollIntoView({ block: "center", inline: "center" });
  for (const way of all(".way")) {
    if (way.dataset.splits) chooser?.append(new Option(way.querySelector(".id").textContent, way.id));
  }
  on("#lit-rule", "input", () => {
    const card = light(document.getElementById(chooser.value || "-"));
    if (card && card.getBoundingClientRect().bottom > innerHeight) bringIntoView(card);
  });
  on("#unfold", "click", () => { folds.forEach((fold) => (fold.checked = true)); fit(); });
  on("#refold", "click", () => { folds.forEach((fold) => (fold.checked = fold.defaultChecked)); light(null); fit(); });
  on(".canvas", "change", fit);
  addEventListener("resize", fit);
  fit();

  // Links. A target may be folded, filtered out or on a later page, and Back must undo what showing it changed.
  function reveal(hash) {
    const target = document.getElementById(hash.slice(1) || "-");
    for (let card = target?.closest("details"); card; card = card.parentElement.closest("details")) card.open = true;
    if (target?.matches(".tree li")) unfoldTo(target);
    if (target?.matches(".rules tr") && !target.offsetParent) {
      change({ filter: "", outcome: "", limit: Math.max(view.limit, sorted(view).indexOf(target) + 1) });
    }
    return target;
  }

  const links = all("a[href^='#']"); // in the page's own order, whatever the table's
  function arrive(place) {
    if (!place?.view) return reveal(location.hash)?.scrollIntoView();
    change(place.view);
    const link = links[place.link];
    for (let card = link?.closest("details"); card; card = card.parentElement.closest("details")) card.open = true;
    // The browser scrolls and moves the focus after this event, so the last word must wait for it.
    setTimeout(() => {
      link?.focus({ preventScroll: true });
      scrollTo(0, link?.offsetParent && !link.closest("nav") ? scrollY + link.getBoundingClientRect().top - place.top : place.scrolled);
    });
  }

  on("body", "click", ({ target }) => {
    const link = target.closest("a[href^='#']");
    if (!link) return;
    history.replaceState({ view, link: links.indexOf(link), top: link.getBoundingClientRect().top, scrolled: scrollY }, "");
    reveal(link.hash);
    if (link.matches(".way [href='#tree']")) {
      const card = light(link.closest(".way"));
      setTimeout(() => bringIntoView(card));
    }
  });
  addEventListener("popstate", ({ state }) => arrive(state));
  arrive(history.state);

  // Paper has every rule in its true order, and older browsers print only what is open.
  const opened = [];
  addEventListener("beforeprint", () => {
    draw(AS_APPLIED);
    opened.push(...all("details:is(.printed, .more):not([open])"));
    opened.forEach((card) => (card.open = true));
  });
  addEventListener("afterprint", () => {
    draw(view);
    opened.splice(0).forEach((card) => (card.open = false));
  });

  const curves = all("#gains .faint");
  curves.forEach((curve, at) => one("#gains select")?.append(new Option(curve.textContent, at)));
  on("#gains select", "input", ({ target }) =>
    curves.forEach((curve, at) => curve.classList.toggle("lit", target.value === String(at))));

  on("[data-copy]", "click", async ({ currentTarget: button }) => {
    const code = document.getElementById(button.dataset.copy);
    try {
      await navigator.clipboard.writeText(code.textContent);
      button.nextElementSibling.textContent = button.dataset.done;
    } catch {
      // A page served over plain HTTP, or shown in a frame, has no clipboard.
      getSelection().selectAllChildren(code);
      button.nextElementSibling.textContent = button.dataset.failed;
    }
  });
})();
