// Go to a student by id or name.

import { Choices } from "./choosing.js";
import { byId, matches } from "./dom.js";
import { go } from "./moving.js";
import { exam, isAbsent, isFinished, nameOf, place } from "./state.js";

const SHOWN = 9;
const [dialog, query] = [byId("jump"), byId("query")];
let arrived;

const choices = new Choices(query, byId("found"), (student) => {
  dialog.close();
  document.activeElement.blur();
  go(place.whole ? { student, part: 0 } : { student });
  arrived?.();
});

const bare = (id) => id.toLowerCase().replace(/^0+/, "");

function search() {
  const text = query.value.trim();
  const rows = exam.students.map((student, value) => {
    const state = isAbsent(student) ? "no work" : isFinished(student) ? "marked" : "";
    const id = place.anonymous || !student.name ? "" : student.id;
    const aside = [state, id].filter(Boolean).join(" · ");
    return { value, label: nameOf(student), aside, id: student.id };
  });
  const exact = rows.filter(({ id }) => text && bare(id) === bare(text));
  const partial = rows.filter(
    (row) => !exact.includes(row) && matches(`${row.label} ${place.anonymous ? "" : row.id}`, text),
  );
  const next = [...rows.slice(place.student + 1), ...rows.slice(0, place.student + 1)];
  choices.show((text ? [...exact, ...partial] : next).slice(0, SHOWN), 0);
}

query.addEventListener("input", search);
query.addEventListener("keydown", (event) => choices.handle(event));

export function askForStudent(then) {
  arrived = then;
  query.value = "";
  dialog.showModal();
  search();
}
