// The answers that a static export carries inside its page.
import { type Entry, Refusal, type Source, type Stale } from "../types";
import { Graph } from "./graph";
import { Index } from "./search";
import { canvas, trace } from "./trace";

const partsOf = (name: string) => [...document.querySelectorAll(`script[data-answer="${name}"]`)];

export const isExport = partsOf("overview").length > 0;

async function unpack<T>(part: Element): Promise<T> {
  const text = atob(part.textContent ?? "");
  const bytes = new Uint8Array(text.length).map((_, at) => text.charCodeAt(at));
  return new Response(
    new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip")),
  ).json();
}

async function answer<T>(name: string): Promise<T> {
  const [part] = partsOf(name);
  if (!part)
    throw new Refusal("missing-input", "the store had no audit logs when this page was exported");
  return unpack(part);
}

function once<T>(make: () => Promise<T>): () => Promise<T> {
  let made: Promise<T> | undefined;
  return () => (made ??= make());
}

const graph = once(async () => {
  const parts = await Promise.all(partsOf("nodes").map(unpack<{ nodes: Entry[] }>));
  return new Graph(parts.flatMap((part) => part.nodes));
});
const index = once(async () => new Index(await graph(), partsOf("stale").length > 0));

export const offline: Source = {
  overview: () => answer("overview"),
  search: async (text, limit) => (await index()).search(text, limit),
  node: async (id) => (await graph()).entry(id),
  canvas: async (request) => canvas(await graph(), request),
  edges: async (request) => trace(await graph(), request).edges,
  stale: () => answer<Stale>("stale"),
  broken: () => answer("broken"),
  check: () => answer("check"),
};
