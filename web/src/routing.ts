// Every view is a URL. It is all after the `#`, so that the same links work in a file.
import { useMemo, useSyncExternalStore } from "react";

export type Values = Record<string, string | null | undefined>;

export function href(page: string, values: Values = {}): string {
  const given = Object.entries(values).filter((entry): entry is [string, string] => !!entry[1]);
  return `#/${page}${given.length ? `?${new URLSearchParams(given)}` : ""}`;
}

export function traceHref(id: string, column?: string | null): string {
  return href("trace", { model: id, column, node: id, field: column });
}

function parse(hash: string): { page: string; values: Values } {
  const [, page = "", query = ""] = /^#?\/?([^?]*)\??(.*)$/s.exec(hash) ?? [];
  return { page, values: Object.fromEntries(new URLSearchParams(query)) };
}

export const currentValues = (): Values => parse(location.hash).values;

/** Changes some of this page's values. Typing should `replace`, or Back would undo each letter. */
export function update(changes: Values, how: "push" | "replace" = "push"): void {
  const { page, values } = parse(location.hash);
  const target = href(page, { ...values, ...changes });
  if (target === href(page, values)) return;
  history[`${how}State`](history.state, "", target);
  dispatchEvent(new HashChangeEvent("hashchange"));
}

// The browser changes the hash before it says so. A part that read it in between would mix two routes.
let announced = location.hash;
const listeners = new Set<() => void>();
addEventListener("hashchange", () => {
  announced = location.hash;
  listeners.forEach((it) => it());
});

function subscribe(listener: () => void): () => void {
  listeners.add(listener);
  return () => listeners.delete(listener);
}

export function useRoute(): { page: string; values: Values } {
  const hash = useSyncExternalStore(subscribe, () => announced);
  return useMemo(() => parse(hash), [hash]);
}
