// The comment on a part, with those that other students got for it.

import { Choices } from "./choosing.js";
import { keycap, make, matches } from "./dom.js";
import { type } from "./editing.js";
import { entryOf, exam } from "./state.js";

const OFFERED = 6;
const LONGEST = 5000;

function earlier(student, item) {
  const counts = new Map();
  for (const other of exam.students) {
    const text = other !== student && other.items[item] && entryOf(other, item).comment.trim();
    if (text) counts.set(text, (counts.get(text) ?? 0) + 1);
  }
  return [...counts].sort((one, other) => other[1] - one[1]);
}

export function commentField(student, item) {
  const [id, listId] = [`comment-${item}`, `earlier-${item}`];
  const field = make("textarea", {
    id,
    class: "comment-field",
    rows: 2,
    maxlength: LONGEST,
    lang: exam.language,
    "aria-controls": listId,
  });
  const list = make("ul", {
    id: listId,
    class: "options",
    role: "listbox",
    "aria-label": "Earlier comments",
  });
  const lastLine = () => field.value.slice(field.value.lastIndexOf("\n") + 1);
  const save = () => type(student, item, "comment", field.value.trim());
  // A line that is a whole comment already is kept, so that several can be combined.
  const isWhole = () => !typed;
  let typed = false;

  const choices = new Choices(field, list, (text) => {
    const kept = isWhole()
      ? field.value
      : field.value.slice(0, field.value.length - lastLine().length);
    field.value = [kept.trim(), text].filter(Boolean).join("\n");
    save();
    field.blur();
    offer();
  });

  function offer() {
    const fits = ([text]) =>
      !field.value.includes(text) && (isWhole() || matches(text, lastLine()));
    const rows = earlier(student, item).filter(fits).slice(0, OFFERED);
    choices.show(rows.map(([value, count]) => ({ value, label: value, aside: `× ${count}` })));
  }

  field.addEventListener("input", () => {
    typed = true;
    save();
    offer();
  });
  field.addEventListener("blur", () => (typed = false));
  field.addEventListener("keydown", (event) => {
    if (choices.handle(event) || event.key !== "Enter" || event.shiftKey || event.isComposing)
      return;
    event.preventDefault();
    field.blur();
  });

  function update() {
    if (document.activeElement === field) return;
    field.value = entryOf(student, item).comment;
    offer();
  }

  const label = make("label", { for: id }, keycap("c"), " Comment for the student");
  return { node: make("div", { class: "remarks detail" }, label, field, list), update };
}
