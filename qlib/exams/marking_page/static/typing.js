// Putting the cursor in a field, and going from box to box with Enter.

import { byId, say } from "./dom.js";
import { endTyping, type } from "./editing.js";
import { askForStudent } from "./jump.js";
import { go } from "./moving.js";
import { currentPart, currentStudent, exam, isAbsent, isUntyped, place } from "./state.js";

const pane = byId("marks");
// Whether the marker is correcting an answer, and not typing a paper.
let settling = false;

const all = (selector) => [...pane.querySelectorAll(selector)];
const isEmpty = (input) => isUntyped(currentStudent(), input.dataset.item);
const isUnread = (input) => input.closest(".box").dataset.verdict === "unread";

function enter(field, otherwise) {
  if (!field) return otherwise && say(`${currentPart().id} has no ${otherwise}.`);
  field.focus();
  if (field.matches("input")) field.select();
  else field.setSelectionRange(field.value.length, field.value.length);
}

export function typeAnswer() {
  const here = all(".current .answer");
  const later = all(".current ~ .part .answer");
  enter(here.find(isUnread) ?? here.find(isEmpty) ?? here[0] ?? later[0], "box");
}

export function overrideBox() {
  const boxes = all(".current .box");
  const doubtful =
    boxes.find((box) => box.dataset.verdict === "unread") ??
    boxes.find((box) => box.dataset.verdict !== "right");
  enter((doubtful ?? boxes[0])?.querySelector(".points"), "box");
}

export function givePoints() {
  const [field] = all(".current .award .points");
  if (field) enter(field);
  else overrideBox();
}

export const writeComment = () => enter(all(".current textarea")[0], "place for a comment");

// Enter never lands on an answer that is there already, where the next key would replace it.
export const typeFirstUntyped = () => enter(all(".answer").find(isEmpty));

function finishAnswer(input) {
  const student = currentStudent();
  if (isEmpty(input) && !student.notebook) type(student, input.dataset.item, "answer", "");
  const inputs = all(".answer");
  const next = inputs.slice(inputs.indexOf(input) + 1).find(settling ? isUnread : isEmpty);
  if (next) return enter(next);
  input.blur();
  if (settling) return;
  // A pile of papers is in any order.
  if (place.whole) return askForStudent(typeFirstUntyped);
  const following = exam.students[place.student + 1];
  const lacks = (name) => following.items[name] && isUntyped(following, name);
  if (!following || isAbsent(following) || !currentPart().boxes.some(lacks)) return;
  go({ student: place.student + 1 });
  typeFirstUntyped();
}

pane.addEventListener("focusin", ({ target }) => {
  if (target.matches(".answer"))
    settling = isUnread(target) || (Boolean(currentStudent().notebook) && !isEmpty(target));
});
pane.addEventListener("focusout", endTyping);
pane.addEventListener("keydown", (event) => {
  const { key, target } = event;
  const by = { ArrowDown: 1, ArrowUp: -1 }[key];
  // Enter that is held down must not make a whole class blank.
  if (key === "Enter" && target.matches(".answer")) event.repeat || finishAnswer(target);
  else if (by && target.matches("input")) {
    const column = all(`input.${target.className}`);
    enter(column[column.indexOf(target) + by]);
  } else return;
  event.preventDefault();
});
