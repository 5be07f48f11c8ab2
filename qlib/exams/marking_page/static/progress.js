// The top of the page: how far each part has got, and whose paper this is.

import { byId, make, rounded } from "./dom.js";
import { go } from "./moving.js";
import {
  currentPart,
  currentStudent,
  exam,
  isAbsent,
  isDone,
  isFinished,
  nameOf,
  needsMarking,
  partOf,
  place,
} from "./state.js";

export function buildProgress() {
  byId("title").textContent = exam.title;
  document.title = `Marking: ${exam.title}`;
  const tab = ({ id, question }, part) =>
    make(
      "button",
      { class: question !== exam.parts[part - 1]?.question && "opens", click: () => go({ part }) },
      make("b", {}, id),
      make("span"),
    );
  byId("parts").replaceChildren(...exam.parts.map(tab));
  byId("class").classList.toggle("crowded", exam.students.length > 150);
  byId("class").replaceChildren(
    ...exam.students.map((_, student) => make("i", { click: () => go({ student }) })),
  );
}

function showParts() {
  const present = exam.students.filter((student) => !isAbsent(student));
  const pending = present.map(
    (student) =>
      new Set(
        Object.keys(student.items)
          .filter((name) => needsMarking(student, name))
          .map(partOf),
      ),
  );
  exam.parts.forEach((part, index) => {
    const tab = byId("parts").children[index];
    const done = pending.filter((parts) => !parts.has(part.id)).length;
    tab.lastChild.textContent = ` ${done}/${present.length}`;
    tab.style.setProperty("--done", `${(100 * done) / (present.length || 1)}%`);
    tab.setAttribute("aria-current", index === place.part);
    tab.tabIndex = index === place.part ? 0 : -1;
  });
  byId("overall").textContent =
    `${pending.filter((parts) => !parts.size).length} of ${present.length} papers finished`;
}

function showStudent() {
  const student = currentStudent();
  const id = place.anonymous || !student.name ? [] : [make("span", {}, student.id)];
  const total = `${rounded(student.total)} / ${rounded(student.outOf)}`;
  byId("name").replaceChildren(make("bdi", {}, nameOf(student)), ...id);
  byId("position").textContent = `${place.student + 1} of ${exam.students.length}`;
  byId("total").textContent = !student.hasWork
    ? exam.collected
      ? "No work was read"
      : "Nothing entered"
    : `${isFinished(student) ? "Total" : "So far"} ${total}`;
  exam.students.forEach((each, index) => {
    const done = place.whole ? isFinished(each) : isDone(each, currentPart());
    const state = each === student ? "here" : isAbsent(each) ? "absent" : done ? "done" : "";
    const mark = byId("class").children[index];
    if (mark.className !== state) mark.className = state;
  });
}

export function showProgress() {
  showParts();
  showStudent();
}
