// Requests to `qlib mark`. The addresses are relative, so each carries the page's secret.

const PATIENCE_MS = 8000;
const KEPT = 400;

export class Refusal extends Error {
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

export async function request(path, body, patience = PATIENCE_MS) {
  const sending = body && {
    method: "POST",
    headers: { "Content-Type": "application/json" },
    body: JSON.stringify(body),
  };
  const signal = patience ? AbortSignal.timeout(patience) : null;
  const reply = await fetch(`api/${path}`, { ...sending, signal });
  const content = await reply.json();
  if (!reply.ok) throw new Refusal(reply.status, content.error);
  return content;
}

const resources = new Map();

// For what marking does not change. Nothing is fetched until `load`, which then sets `value`.
export function resource(path) {
  let arrival;
  const found = resources.get(path) ?? {
    load: () =>
      (arrival ??= request(path, null, 0).then(
        (value) => (found.value = value),
        () => (arrival = null),
      )),
  };
  resources.delete(path);
  resources.set(path, found);
  if (resources.size > KEPT) resources.delete(resources.keys().next().value);
  return found;
}
