// Changes are sent one at a time, in order. Until the server has one, the browser keeps it too.

import { Refusal, request } from "./api.js";
import { changed, exam, studentWith, unsaved } from "./state.js";

const POLL_MS = 1500;
const PREFIX = `unsaved ${location.pathname} `;

// Why the first unsaved change is stuck: { kind: "stopped" | "refused" | "conflict", message }.
export let trouble = null;
let running = false;
let timer;
let lastTime = 0;
const sent = new WeakSet();

function keep(change) {
  try {
    localStorage.setItem(PREFIX + change.id, JSON.stringify(change));
  } catch {
    // Without storage, the tab still holds the change, and warns before it is closed.
  }
}

function forget(change) {
  unsaved.splice(unsaved.indexOf(change), 1);
  try {
    localStorage.removeItem(PREFIX + change.id);
  } catch {
    // It was never stored.
  }
}

function leftOver() {
  try {
    const keys = Object.keys(localStorage).filter((key) => key.startsWith(PREFIX));
    return keys.sort().map((key) => JSON.parse(localStorage.getItem(key)));
  } catch {
    return [];
  }
}

export const sameField = (one, other) =>
  ["student", "item", "kind"].every((key) => one[key] === other[key]);

export function send(change) {
  const last = unsaved.at(-1);
  lastTime = Math.max(lastTime + 1, Date.now());
  // Typing makes many changes to one field, and those that have not left can go as one.
  const merged = last && sameField(last, change) && !sent.has(last);
  if (merged) forget(last);
  const id = `${lastTime}-${crypto.randomUUID()}`;
  unsaved.push({ ...change, id, before: merged ? last.before : change.before });
  keep(unsaved.at(-1));
  changed();
  if (!trouble) exchange();
}

export function discardFirst() {
  const [first] = unsaved;
  unsaved.filter((change) => sameField(change, first)).forEach(forget);
  retry();
}

export function insistOnFirst() {
  const [first] = unsaved;
  first.before = studentWith(first.student).items[first.item].entry;
  retry();
}

function retry() {
  trouble = null;
  changed();
  exchange();
}

async function saveFirst() {
  const [change] = unsaved;
  sent.add(change);
  const { conflict, script, versions } = await request("change", change);
  Object.assign(studentWith(change.student), script);
  if (exam.version === versions[0]) exam.version = versions[1];
  trouble = conflict && unsaved[0] === change ? { kind: "conflict" } : null;
  if (!conflict && unsaved.includes(change)) forget(change);
}

// Takes in what other tabs and commands have saved, and notices a server that has stopped.
async function poll() {
  const news = await request(`exam?known=${exam.version}`);
  const outline = ({ students, parts }) => JSON.stringify([students.map(({ id }) => id), parts]);
  if (news && outline(news) !== outline(exam)) return location.reload();
  news?.students.forEach((student, index) => Object.assign(exam.students[index], student));
  if (news) Object.assign(exam, { version: news.version, collected: news.collected });
  const differs = news || trouble;
  trouble = null;
  if (differs) changed();
}

async function exchange() {
  if (running) return;
  running = true;
  clearTimeout(timer);
  try {
    if (!unsaved.length && !document.hidden) await poll();
    while (unsaved.length) {
      await saveFirst();
      changed();
      if (trouble) break;
    }
  } catch (error) {
    const refused = error instanceof Refusal && error.status !== 403;
    trouble = { kind: refused ? "refused" : "stopped", message: error.message };
    changed();
  }
  running = false;
  timer = setTimeout(exchange, POLL_MS);
}

export function startSaving() {
  unsaved.push(...leftOver());
  unsaved.forEach((change) => sent.add(change));
  addEventListener("beforeunload", (event) => unsaved.length && event.preventDefault());
  document.addEventListener("visibilitychange", exchange);
  exchange();
}

export async function allSaved() {
  while (unsaved.length && !trouble) await new Promise((resume) => setTimeout(resume, 30));
  return !trouble;
}
