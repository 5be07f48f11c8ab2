// A list under a text field, from which the arrow keys or the mouse choose.

import { make } from "./dom.js";

export class Choices {
  constructor(field, list, choose) {
    Object.assign(this, { field, list, choose, rows: [], index: -1 });
    list.addEventListener("mousedown", (event) => event.preventDefault());
  }

  // Each row is { value, label, aside }.
  show(rows, index = -1) {
    this.rows = rows;
    const option = ({ value, label, aside }, position) =>
      make(
        "li",
        { id: `${this.list.id}-${position}`, role: "option", click: () => this.choose(value) },
        make("span", {}, label),
        make("span", { class: "aside" }, aside),
      );
    this.list.replaceChildren(...rows.map(option));
    this.list.hidden = !rows.length;
    this.select(rows.length ? index : -1);
  }

  select(index) {
    this.index = index;
    [...this.list.children].forEach((row, position) =>
      row.setAttribute("aria-selected", position === index),
    );
    if (index < 0) return this.field.removeAttribute("aria-activedescendant");
    this.field.setAttribute("aria-activedescendant", this.list.children[index].id);
    this.list.children[index].scrollIntoView({ block: "nearest" });
  }

  // Returns whether the key was for the list.
  handle(event) {
    const by = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (by && this.rows.length)
      this.select(Math.max(-1, Math.min(this.index + by, this.rows.length - 1)));
    else if (event.key === "Enter" && this.index >= 0) this.choose(this.rows[this.index].value);
    else return false;
    event.preventDefault();
    return true;
  }
}
