// The middle column: boxes with their verdicts, the rubric, the points and the comment.
// It is built once for each student, and then updated in place, so that typing is never disturbed.

import { commentField } from "./comments.js";
import { byId, keycap, make, rounded } from "./dom.js";
import { confirmPoints } from "./editing.js";
import { go } from "./moving.js";
import { boxRow, filler, isKnown, quizRow, writtenWork } from "./rows.js";
import {
  currentPart,
  currentStudent,
  exam,
  isBox,
  isDone,
  isWritten,
  itemsOf,
  place,
} from "./state.js";

const pane = byId("marks");
let built, sections;

function partSection(student, part) {
  const names = itemsOf(student, part);
  const row = (name) =>
    isBox(name)
      ? boxRow(student, part, name)
      : isWritten(name)
        ? writtenWork(student, part)
        : quizRow(student, name);
  const commented = names.findLast((name) => isBox(name) || isWritten(name));
  const [score, issues] = [make("span", { class: "score" }), make("div", { class: "issues" })];
  // On paper the boxes are typed first. Otherwise the rubric is, where it never moves.
  const order =
    student.notebook && !place.whole
      ? [...names.filter(isWritten), ...names.filter((name) => !isWritten(name))]
      : names;
  const rows = [
    ...order.map(row),
    { node: issues, update() {} },
    ...(commented ? [commentField(student, commented)] : []),
  ];
  const enter = () => part !== currentPart() && go({ part: exam.parts.indexOf(part) });
  const heading = make("div", { class: "heading" }, make("h3", {}, part.id), score);
  const node = make(
    "div",
    { class: "part", "data-part": part.id, focusin: enter, click: enter },
    heading,
    rows.map((each) => each.node),
  );
  const showIssues = filler(issues, ([texts, changed]) => [
    ...texts.map((text) => make("p", { class: "notice" }, text)),
    changed && make("button", { click: confirmPoints }, keycap("y"), "Keep the points"),
  ]);

  function update() {
    const items = names.map((name) => student.items[name]);
    const sum = (field) => rounded(items.reduce((total, item) => total + item[field], 0));
    const [changed, done] = [items.some((item) => item.changed), isDone(student, part)];
    const known = names.every((name) => isKnown(student, name));
    node.classList.toggle("current", part === currentPart());
    score.classList.toggle("pending", !done);
    score.textContent = done
      ? `${known ? sum("points") : "…"} / ${sum("worth")}`
      : changed
        ? "Check again"
        : "Not yet marked";
    // An unread answer says so in its own row.
    const told = items.filter((item) => item.verdict !== "unread" || item.changed);
    showIssues([told.flatMap((item) => item.issues), changed]);
    rows.forEach((each) => each.update());
  }
  return { node, update };
}

const notes = make("div");
const showNotes = filler(notes, (texts) =>
  texts.map((text) => make("p", { class: "notice" }, text)),
);

export function showMarks() {
  const student = currentStudent();
  // A note may quote the name of the student's file.
  showNotes(
    place.anonymous && student.notes.length
      ? ["There is a note on this work. Show the names to read it."]
      : student.notes,
  );
  const wanted = JSON.stringify([
    student.id,
    place.whole || place.part,
    Object.keys(student.items),
  ]);
  if (wanted !== built) {
    built = wanted;
    sections = (place.whole ? exam.parts : [currentPart()]).map((part) =>
      partSection(student, part),
    );
    pane.classList.toggle("whole", place.whole);
    pane.replaceChildren(notes, ...sections.map(({ node }) => node));
    pane.scrollTop = 0;
  }
  sections.forEach(({ update }) => update());
}
