// "Try a case". It reads each field as a cell, and evaluates the expressions of rulekit/export/expression.py.
"use strict";
(() => {
  const form = document.querySelector("#case form");
  if (!form) return;
  const { columns, clauses, rules } = JSON.parse(document.getElementById("case-data").textContent);
  const byId = (id) => document.getElementById(id);
  const fields = columns.map((_, at) => byId(`field-${at}`));
  const words = { ...document.querySelector(".answer").dataset, ...byId("verdict").dataset };
  const MISSING = null;
  const INVALID = undefined;
  const FIRST_EARLIER = 30;

  // Whole numbers are BigInts, which stay exact past 2^53 and compare exactly with fractions.
  function number(text, kind) {
    if (/^[+-]?inf(inity)?$/i.test(text)) return text[0] === "-" ? -Infinity : Infinity;
    if (!/^[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d+)?$/i.test(text)) return INVALID;
    return kind !== "number" && /^[+-]?\d+(\.0*)?$/.test(text) ? BigInt(text.split(".")[0]) : Number(text);
  }

  // Microseconds since 1970. A time with no offset is read as UTC, as the thresholds are.
  function instant(text) {
    const parts = /^(\d{4}-\d\d-\d\d)(?:[ T](\d\d:\d\d)(:\d\d)?(?:\.(\d{1,6}))? ?(Z|[+-]\d\d:\d\d)?)?$/.exec(text);
    if (!parts) return INVALID;
    const [, day, time = "00:00", seconds = ":00", fraction = "", offset = "Z"] = parts;
    const milliseconds = Date.parse(`${day}T${time}${seconds}${offset}`);
    // Date.parse rolls 30 February over into March.
    if (isNaN(milliseconds) || !new Date(day).toISOString().startsWith(day)) return INVALID;
    return BigInt(milliseconds) * 1000n + BigInt(fraction.padEnd(6, "0"));
  }

  // A typed category's position among those that the rules name; any other comes after them.
  function category(text, column) {
    const key = (value) => (column.numeric ? String(number(value.trim(), "integer") ?? value) : value);
    column.codes ??= new Map(column.values.map((value, code) => [key(value), code]));
    return column.codes.get(key(text)) ?? column.codes.get(key(text.trim())) ?? column.values.length;
  }

  function read(field, column) {
    if (field.validity.badInput) return INVALID;
    if (field.value === "") return MISSING;
    if (column.kind === "choice") return Number(field.value);
    if (column.kind === "text") return category(field.value, column);
    const text = field.value.normalize("NFKC").replace("−", "-").trim();
    if (text === "") return MISSING;
    if (column.kind === "date") return instant(text) === INVALID ? INVALID : instant(text) / 86400000000n;
    return column.kind === "datetime" ? instant(text) : number(text, column.kind);
  }

  function passes([op, against], value, column) {
    if (op === "<=") return value <= number(against, column.kind);
    if (op === ">") return value > number(against, column.kind);
    const listed = Array.isArray(against)
      ? against.some((text) => number(text, column.kind) == value)
      : Boolean((BigInt(against) >> BigInt(value)) & 1n);
    return listed === (op === "in");
  }

  function holds({ tests, passesMissing }, value, column) {
    return value === MISSING ? passesMissing : tests.every((test) => passes(test, value, column));
  }

  function element(tag, className, ...children) {
    const made = Object.assign(document.createElement(tag), { className });
    made.append(...children);
    return made;
  }

  function check(clause, values) {
    const field = fields[clause.column];
    const given = values[clause.column] === MISSING ? words.missing : field.selectedOptions?.[0].text ?? field.value;
    const item = element("li", "");
    item.innerHTML = clause.html; // escaped when the page was made
    item.append(" ", element("small", "", words.here.replace("#value", () => given)));
    return item;
  }

  const link = (at) => Object.assign(element("a", "id", rules[at].id), { href: `#rule-${at + 1}` });

  function answer(most = FIRST_EARLIER) {
    const verdict = byId("verdict");
    const values = fields.map((field, at) => read(field, columns[at]));
    fields.forEach((field, at) => field.setAttribute("aria-invalid", values[at] === INVALID));
    const invalid = fields[values.indexOf(INVALID)];
    byId("reasons").hidden = Boolean(invalid);
    if (invalid) {
      delete verdict.dataset.position;
      return verdict.replaceChildren(invalid.dataset.invalid);
    }
    const passed = clauses.map((clause) => holds(clause, values[clause.column], columns[clause.column]));
    const position = rules.findIndex((rule) => rule.clauses.every((at) => passed[at]));
    const rule = rules[position];
    const [before, after] = (position < rules.length - 1 ? words.rule : words.default).split("#rule");
    verdict.dataset.position = position;
    verdict.replaceChildren(
      element("small", "", words.target),
      element("span", rule.colour === null ? "chip" : `chip c${rule.colour}`, rule.outcome),
      element("p", "", before, link(position), after),
      ...rule.about.map((line) => element("small", "", line)),
    );
    const checks = (numbers) => numbers.map((at) => check(clauses[at], values));
    byId("met").replaceChildren(...checks(rule.clauses));
    const earlier = rules.slice(0, Math.min(position, most)).map((other, at) =>
      element("li", "", link(at), element("ul", "checks", ...checks(other.clauses.filter((each) => !passed[each])))));
    byId("passed-over").replaceChildren(...earlier);
    byId("passed-over").previousElementSibling.hidden = !position;
    byId("all-earlier").hidden = position <= most;
  }

  columns.forEach((column, at) => {
    if (column.kind !== "text") return;
    fields[at].addEventListener("focus", () => {
      const suggested = column.values.slice(0, column.suggested);
      const list = element("datalist", "", ...suggested.map((value) => new Option(value, value)));
      fields[at].after(Object.assign(list, { id: `values-${at}` }));
      fields[at].setAttribute("list", list.id);
    }, { once: true });
  });
  form.addEventListener("input", () => answer());
  form.addEventListener("reset", () => setTimeout(answer));
  form.addEventListener("submit", (event) => event.preventDefault());
  byId("all-earlier").addEventListener("click", () => answer(Infinity));
  answer();
})();
