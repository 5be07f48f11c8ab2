// Small tools for the page. Text always goes in as text nodes, never as HTML.

export const byId = (id) => document.getElementById(id);

export function make(tag, attributes = {}, ...children) {
  const node = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") node.addEventListener(name, value);
    else if (value != null && value !== false) node.setAttribute(name, value === true ? "" : value);
  }
  node.append(...children.flat().filter((child) => child != null && child !== false));
  return node;
}

export const keycap = (name) => make("kbd", {}, name);

export const rounded = (points) => String(Math.round(points * 100) / 100);

export const counted = (count, noun) => `${count} ${noun}${count === 1 ? "" : "s"}`;

// Case and accents do not matter in a search.
const folded = (text) => text.normalize("NFD").replace(/\p{M}/gu, "").toLowerCase();

export const matches = (text, query) =>
  folded(query)
    .split(/\s+/)
    .every((word) => folded(text).includes(word));

let fading;

// A passing remark. What must not be missed goes to the alarm instead.
export function say(text) {
  byId("remark").textContent = text;
  clearTimeout(fading);
  fading = setTimeout(() => byId("remark").replaceChildren(), 4000);
}
