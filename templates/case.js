// "Try a case". It reads each field as rulekit/model/notation.py specifies, and evaluates the expressions of
// rulekit/export/expression.py. It is stricter than a file in two ways: no fractions among whole numbers, and no
// year of two digits unless the column was learned from such years.
"use strict";
(() => {
  const form = document.querySelector("#case form");
  if (!form) return;
  const { padding, markers, columns, clauses, rules } = JSON.parse(document.getElementById("case-data").textContent);
  const byId = (id) => document.getElementById(id);
  const fields = columns.map((_, at) => byId(`field-${at}`));
  const words = { ...document.querySelector(".answer").dataset, ...byId("verdict").dataset };
  const MISSING = null;
  const INVALID = undefined;
  const FIRST_EARLIER = 30;

  // Numbers. Whole ones are BigInts, which stay exact past 2^53 and compare exactly with fractions.
  const CURRENCY = "(?:[A-Z]{0,2}\\$|[€£¥₹₩₽₺₪₫฿₴₦₱]|USD|EUR|GBP|CHF|JPY|CNY|RMB|INR|CAD|AUD)";
  const NUMBER = new RegExp(
    `^(?<open>\\()?(?<sign>[-+])? ?(?<before>${CURRENCY})? ?(?<lateSign>-)?(?<digits>[.,]?\\d(?:[\\d.,' ]*\\d)?\\.?)` +
    `(?:[eE](?<exponent>[-+]?\\d{1,3}))? ?(?:(?<after>${CURRENCY})|(?<unit>[^\\d\\s()][^\\s()]*))?(?<close>\\))?$`);
  const DIGITS = {
    ".": /^(\d*|[1-9]\d{0,2}([,' ]\d{3})+|[1-9]\d?(,\d\d)+,\d{3})(\.\d*)?$/,
    ",": /^(\d*|[1-9]\d{0,2}([.' ]\d{3})+)(,\d*)?$/,
  };
  const typeset = (text) => text
    .replace(/[！-～￥￡\u00a0\u2009\u202f\u3000]/g, (letter) => letter.normalize("NFKC")).replace(/[−–]/g, "-").replace(/’/g, "'");
  const scalar = (text) => (/^-?\d+$/.test(text) ? BigInt(text) : Number(text.replace("inf", "Infinity")));

  function number(text, { decimal, unit, currency, type }) {
    if (/^[+-]?inf(inity)?$/i.test(text)) return text[0] === "-" ? -Infinity : Infinity;
    const parts = NUMBER.exec(typeset(text))?.groups;
    if (!parts || !parts.open !== !parts.close) return INVALID;
    const money = parts.before ?? parts.after;
    const agrees = decimal || unit || currency ? parts.unit === unit && (!money || money === currency) : !parts.unit || parts.unit === "%";
    const marks = (decimal ? [decimal] : [".", ","]).filter((mark) => DIGITS[mark].test(parts.digits));
    if (!agrees || !marks.length || (marks.length > 1 && parts.digits.includes(","))) return INVALID;
    const digits = parts.digits.split(marks[0]).map((part) => part.replace(/\D/g, "")).join(".");
    const sign = parts.open || parts.lateSign || parts.sign === "-" ? "-" : "";
    const exponent = Number(parts.exponent ?? 0) - (parts.unit === "%" ? 2 : 0); // dividing by 100 would round twice
    if (type === "number") return Number(`${sign}${digits}e${exponent}`);
    if (!exponent && /^\d+(\.0*)?$/.test(digits)) return BigInt(sign + digits.split(".")[0]);
    const value = Number(`${sign}${digits}e${exponent}`);
    return Number.isInteger(value) ? BigInt(value) : INVALID;
  }

  // Dates and times.
  const MONTHS = "january february march april may june july august september october november december".split(" ");
  const TIME = String.raw`(?:(?:T|,? +)(?<hour>\d\d?):(?<minute>\d\d)(?::(?<second>\d\d)(?:[.,](?<fraction>\d+))?)? ?(?<half>[ap]m)? ?(?<zone>Z|UTC|GMT|[-+]\d\d(?::?\d\d)?)?)?`;
  const DATES = [
    String.raw`(?<year>\d{4})[-/.年] ?(?<month>\d\d?)[-/.月] ?(?<day>\d\d?)日?`,
    String.raw`(?<year>\d{4})(?<month>\d\d)(?<day>\d\d)$`,
    String.raw`(?=\d+/|\d\d.\d\d.|\d+\D+\d+\D+\d{4})(?<one>\d\d?)(?<mark>[-/.]) ?(?<two>\d\d?)\k<mark> ?(?<year>\d{4}|\d\d)`,
    String.raw`(?:[a-z]{3,9}, )?(?<day>\d\d?)(?:st|nd|rd|th|\.)?[- /]?(?<name>[a-z]{3,9})\.?,?[- /]?(?<year>\d{4}|\d\d)`,
    String.raw`(?:[a-z]{3,9}, )?(?<name>[a-z]{3,9})\.?[- ](?<day>\d\d?)(?:st|nd|rd|th)?,?[- ](?<year>\d{4})`,
  ].map((date) => new RegExp(`^${date}${TIME}$`, "i"));
  const DAY = 86400000000n;

  function dayAndMonth({ day, month, name, one, two, mark }, order) {
    if (name) return [+day, MONTHS.findIndex((each) => [each, each.slice(0, 3), each.slice(0, 4)].includes(name.toLowerCase())) + 1];
    if (!one) return [+day, +month];
    // With no learned order, a date must prove its own. Those who write dots put the day first.
    order ??= two > 12 ? "mdy" : one > 12 || +one === +two || mark === "." ? "dmy" : null;
    return { dmy: [+one, +two], mdy: [+two, +one] }[order] ?? [0, 0];
  }

  // Days or microseconds since 1970. Only a zoned column heeds an offset: any other reads the clock on the wall.
  function moment(text, { order, lastYear, zoned, type }) {
    const parts = DATES.map((date) => date.exec(text.normalize("NFKC"))).find(Boolean)?.groups;
    if (!parts) return INVALID;
    const [day, month] = dayAndMonth(parts, order);
    const year = parts.year.length === 2 ? lastYear - ((lastYear - parts.year) % 100) : +parts.year;
    const { minute = 0, second = 0, fraction = "", half, zone = "" } = parts;
    const hour = half ? (parts.hour % 12) + (half.toLowerCase() === "pm" ? 12 : 0) : +(parts.hour ?? 0);
    const [, sign, hours = 0, minutes = 0] = /([-+])(\d\d):?(\d\d)?/.exec(zone) ?? [];
    const midnight = new Date(Date.UTC(year, month - 1, day));
    const real = year >= 1000 && midnight.getUTCMonth() === month - 1 && midnight.getUTCDate() === day;
    if (!real || hour > 23 || minute > 59 || second > 59 || hours > 23) return INVALID;
    const ahead = zoned ? (sign === "-" ? -1 : 1) * (hours * 60 + +minutes) : 0;
    const seconds = midnight / 1000 + (hour * 60 + +minute - ahead) * 60 + +second;
    return type === "date" ? BigInt(midnight / 86400000) : BigInt(seconds) * 1000000n + BigInt(fraction.padEnd(6, "0").slice(0, 6));
  }

  function asWritten(value, { type, zoned }) {
    const iso = new Date(Number((type === "date" ? value * DAY : value) / 1000n)).toISOString();
    return type === "date" ? iso.slice(0, 10) : `${iso.slice(0, 10)} ${iso.slice(11, 19)}${zoned ? " UTC" : ""}`;
  }

  // Cells.
  const PADDED = new RegExp(`^[${padding}]+|[${padding}]+$`, "g");
  const fold = (text) => text.replace(PADDED, "").replaceAll("İ", "i").toLowerCase().replaceAll("ς", "σ");
  const isDated = ({ type }) => type === "date" || type === "datetime";

  function cell(text, column) {
    if (!text || column.missingTexts.includes(fold(text))) return MISSING;
    if (column.type === "text") return column.folds ? fold(text) : text;
    if (markers.includes(fold(text))) return MISSING;
    const value = (isDated(column) ? moment : number)(text.trim(), column);
    return value !== INVALID && column.missingValues.some((code) => scalar(code) == value) ? MISSING : value;
  }

  // A category is its position among those that the page knows. Any other comes after them.
  function read(field, column) {
    if (column.kind === "choice") return field.value === "" ? MISSING : Number(field.value);
    const value = cell(field.value, column);
    if (column.kind !== "text" || value === MISSING || value === INVALID) return value;
    const code = column.keys.findIndex((key) => (column.type === "text" ? key === value : scalar(key) == value));
    return code < 0 ? column.keys.length : code;
  }

  const ORDERS = { "<=": (a, b) => a <= b, ">": (a, b) => a > b, "<": (a, b) => a < b, ">=": (a, b) => a >= b };

  function passes([op, against], value) {
    if (op in ORDERS) return ORDERS[op](value, scalar(against));
    const listed = Array.isArray(against)
      ? against.some((text) => scalar(text) == value)
      : Boolean((BigInt(against) >> BigInt(value)) & 1n);
    return listed === (op === "in");
  }

  const holds = ({ tests, passesMissing }, value) => (value === MISSING ? passesMissing : tests.every((test) => passes(test, value)));

  // The answer.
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

  // Below a field: what is wrong with it, or what it was taken for where that is not plain.
  function remark(field, value, column) {
    const note = byId(`${field.id}-note`);
    field.setAttribute("aria-invalid", value === INVALID);
    if (!note) return;
    let taken = field.value.trim();
    if (value === MISSING && taken) taken = words.missing;
    else if (column.kind !== "text" && isDated(column) && typeof value === "bigint") taken = asWritten(value, column);
    const reading = taken.startsWith(field.value.trim()) ? "" : words.read.replace("#value", () => taken);
    note.className = value === INVALID ? "problem" : "";
    note.textContent = value === INVALID ? field.dataset.invalid : reading;
  }

  function answer(most = FIRST_EARLIER) {
    const verdict = byId("verdict");
    const values = fields.map((field, at) => read(field, columns[at]));
    fields.forEach((field, at) => remark(field, values[at], columns[at]));
    const invalid = fields[values.indexOf(INVALID)];
    byId("reasons").hidden = Boolean(invalid) || fields.every((field) => !field.value);
    if (invalid) {
      delete verdict.dataset.position;
      return verdict.replaceChildren(words.correct.replace("#column", () => invalid.labels[0].textContent));
    }
    const passed = clauses.map((clause) => holds(clause, values[clause.column]));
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
      const list = element("datalist", "", ...column.suggested.map((value) => new Option(value, value)));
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
