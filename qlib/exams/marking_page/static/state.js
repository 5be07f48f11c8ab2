// What the page knows: the class as the server last sent it, the unsaved changes, and the place.

export const exam = { parts: [], students: [] };
export const place = { student: 0, part: 0, whole: false, anonymous: false };
export const unsaved = [];

const listeners = [];
export const onChange = (listener) => listeners.push(listener);
export const changed = () => listeners.forEach((listener) => listener());

export const currentStudent = () => exam.students[place.student];
export const currentPart = () => exam.parts[place.part];
export const studentWith = (id) => exam.students.find((student) => student.id === id);

export const isBox = (name) => name.includes(".");
export const isWritten = (name) => /^Q\d+[a-z]$/.test(name);

export function nameOf(student) {
  if (place.anonymous) return `Student ${exam.students.indexOf(student) + 1}`;
  return student.name || `Paper ${student.id}`;
}

const homes = new Map();

// An item that no part claims, such as a quiz's grade, goes with its question's first part.
export function partOf(name) {
  if (!homes.has(name)) {
    const own = exam.parts.find((part) => part.id === name || part.boxes.includes(name));
    const question = Number.parseInt(name.slice(1));
    homes.set(name, (own ?? exam.parts.find((part) => part.question === question)).id);
  }
  return homes.get(name);
}

export const itemsOf = (student, part) =>
  Object.keys(student.items).filter((name) => partOf(name) === part.id);

export const waiting = (student, name) =>
  unsaved.filter((change) => change.student === student.id && change.item === name);

export const entryOf = (student, name) =>
  Object.assign({}, student.items[name].entry, ...waiting(student, name).map(({ after }) => after));

export const answerOf = (student, name) =>
  entryOf(student, name).answer ?? student.items[name].answer;

// Nothing gave this box an answer. A notebook leaves a box so, if it was answered on paper.
export function isUntyped(student, name) {
  const { source } = student.items[name];
  return entryOf(student, name).answer === null && (source === null || source === "page");
}

// Once answers have been collected, a student with none has nothing to be marked.
export const isAbsent = (student) => exam.collected && !student.hasWork;

export function needsMarking(student, name) {
  const item = student.items[name];
  const last = waiting(student, name).findLast((change) => change.kind !== "comment");
  if (!last) return item.points === null || item.changed;
  const { answer, points, criteria } = entryOf(student, name);
  return answer === null && points === null && !criteria.length;
}

export const isDone = (student, part) =>
  !itemsOf(student, part).some((name) => needsMarking(student, name));

export const isFinished = (student) =>
  !Object.keys(student.items).some((name) => needsMarking(student, name));
