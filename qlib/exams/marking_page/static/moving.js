// Moving through the class, or through one paper.

import { request } from "./api.js";
import { counted, say } from "./dom.js";
import { changed, currentPart, exam, isAbsent, isDone, place } from "./state.js";

let noting = Promise.resolve();
let noted;

// One request at a time, so that the last place is the one that stays.
function notePlace() {
  noting = noting.then(async () => {
    const now = { ...place, student: exam.students[place.student].id, part: currentPart().id };
    if (JSON.stringify(now) === noted) return;
    noted = JSON.stringify(now);
    await request("place", { place: now }).catch(() => (noted = null));
  });
}

export function go(to) {
  Object.assign(place, to);
  changed();
  notePlace();
}

export function resume({ student, part, whole, anonymous }) {
  const at = (list, id) => list.findIndex((each) => each.id === id);
  const first = Math.max(
    0,
    exam.students.findIndex((each) => !isAbsent(each)),
  );
  const known = at(exam.students, student);
  Object.assign(place, {
    student: known < 0 ? first : known,
    part: Math.max(0, at(exam.parts, part)),
    whole,
    anonymous,
  });
}

export function stepStudent(by) {
  const student = place.student + by;
  if (!exam.students[student]) return say(`This is the ${by > 0 ? "last" : "first"} student.`);
  go(place.whole ? { student, part: 0 } : { student });
}

export function stepPart(by) {
  if (!exam.parts[place.part + by]) return say(`This is the ${by > 0 ? "last" : "first"} part.`);
  go({ part: place.part + by });
}

const around = (length, start) => Array.from({ length }, (_, step) => (start + step) % length);

// This part for the whole class comes before the next part; or this whole paper before the next.
function* onward() {
  const [students, parts] = [exam.students.length, exam.parts.length];
  if (place.whole) {
    for (const student of around(students, place.student))
      for (const part of around(parts, student === place.student ? place.part + 1 : 0))
        yield { student, part };
  } else {
    for (const part of around(parts, place.part))
      for (const student of around(students, part === place.part ? place.student + 1 : 0))
        yield { student, part };
  }
}

export function nextUnmarked() {
  for (const { student, part } of onward()) {
    if (!isAbsent(exam.students[student]) && !isDone(exam.students[student], exam.parts[part]))
      return { student, part };
  }
  return null;
}

export function goToUnmarked() {
  const next = nextUnmarked();
  const absent = exam.students.filter(isAbsent).length;
  if (!next)
    return say(
      `Everything is marked${absent ? `, but for ${counted(absent, "student")} with no work` : ""}. Press s to write marks/.`,
    );
  if (next.student === place.student && next.part === place.part)
    return say(
      place.whole
        ? "Only this part is left in this paper."
        : `Only this student is left in ${currentPart().id}.`,
    );
  if (!place.whole && next.part !== place.part)
    say(`${currentPart().id} is finished. This is ${exam.parts[next.part].id}.`);
  go(next);
}
