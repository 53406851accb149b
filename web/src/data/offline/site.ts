// The answers that a static export carries inside its page.
import { type Entry, Refusal, type Source, type Stale } from "../types";
import { Graph } from "./graph";
import { Index } from "./search";
import { canvas, walk } from "./trace";

const partsOf = (name: string) => [...document.querySelectorAll(`script[data-answer="${name}"]`)];

export const isExport = partsOf("overview").length > 0;

function unpack(part: Element): Response {
  const text = atob(part.textContent ?? "");
  const bytes = new Uint8Array(text.length).map((_, at) => text.charCodeAt(at));
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip")));
}

function carried(name: string): Response {
  const [part] = partsOf(name);
  if (!part)
    throw new Refusal("missing-input", "the store had no audit logs when this page was exported");
  return unpack(part);
}

const answer = async <T>(name: string): Promise<T> => carried(name).json();

function once<T>(make: () => Promise<T>): () => Promise<T> {
  let made: Promise<T> | undefined;
  return () => (made ??= make());
}

const graph = once(async () => {
  const parts = await Promise.all<{ nodes: Entry[] }>(
    partsOf("nodes").map((it) => unpack(it).json()),
  );
  return new Graph(parts.flatMap((part) => part.nodes));
});
const index = once(async () => new Index(await graph(), partsOf("stale").length > 0));

export const offline: Source = {
  overview: () => answer("overview"),
  search: async (text, limit) => (await index()).search(text, limit),
  node: async (id) => (await graph()).entry(id),
  canvas: async (request) => canvas(await graph(), request),
  walk: async (request) => walk(await graph(), request),
  catalog: () => answer("catalog"),
  staleAs: async (format) => carried(`stale.${format}`).text(),
  stale: () => answer<Stale>("stale"),
  broken: () => answer("broken"),
  check: () => answer("check"),
};
