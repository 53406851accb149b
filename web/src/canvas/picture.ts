// What is drawn of a trace: the path of the values, with keys, copies and BI layers folded.
import { MODELLING_KINDS } from "../bi";
import { keyOf } from "../data/offline/graph";
import type { Canvas, Edge, Reference, TracedCard, TraceRequest } from "../data/types";
import { counted, title } from "../words";

/** Several cards that are drawn as one step. */
export interface Fold {
  id: string;
  text: string;
  members: TracedCard[];
}

/** An edge, and the rows or folds between which it is drawn. */
export interface Link {
  edge: Edge;
  from: Reference;
  to: Reference;
}

export interface Picture {
  /** The start comes first. */
  cards: TracedCard[];
  /** No two are the same. */
  titles: Map<string, string>;
  folds: Fold[];
  links: Link[];
  /** For each card, how many columns its mark stands for, whether or not they are shown. */
  keys: Map<string, number>;
}

export interface Unfolded {
  /** The cards whose keys are shown. */
  keys: string[];
  /** The cards that stay out of folds. */
  cards: string[];
}

const isKey = (edge: Edge) => edge.role === "auxiliary" || edge.role === "mentioned";
const isCopy = (edge: Edge) => edge.role === "direct" && edge.subtype === "identity";
const isBetween = (edge: Edge) => edge.from.id !== edge.to.id;

export function grouped<T>(items: T[], key: (item: T) => string): Map<string, T[]> {
  const groups = new Map<string, T[]>();
  for (const item of items) {
    const group = groups.get(key(item));
    if (group) group.push(item);
    else groups.set(key(item), [item]);
  }
  return groups;
}

function reachable(start: string, next: (id: string) => string[]): Set<string> {
  const found = new Set([start]);
  for (const id of found) next(id).forEach((it) => found.add(it));
  return found;
}

/** With only these edges, and the cards and rows that they lead to. */
export function narrowed(canvas: Canvas, edges: Edge[]): Canvas {
  if (edges.length === canvas.edges.length) return canvas;
  const columns = grouped(
    edges.flatMap((it) => [it.from, it.to]),
    (it) => it.id,
  );
  const isEnd = (id: string, name: string) => columns.get(id)?.some((it) => it.column === name);
  const wasEnd = new Set(canvas.edges.flatMap((it) => [it.from, it.to]).map(keyOf));
  const cards = canvas.cards.filter((it) => columns.has(it.id) || it.distance === 0);
  const isKept = (card: TracedCard, name: string) =>
    isEnd(card.id, name) ||
    !wasEnd.has(keyOf({ id: card.id, column: name })) ||
    card.distance === 0;
  return {
    ...canvas,
    edges,
    cards: cards.map((it) => ({ ...it, traced: it.traced.filter((name) => isKept(it, name)) })),
  };
}

/** The card whose mark stands for each key edge, which is the end that is nearer to the start. */
function keyOwners({ cards, edges }: Canvas): Map<Edge, string> {
  const start = cards[0]?.id ?? "";
  const into = grouped(
    edges.filter((it) => !isKey(it)),
    (it) => it.to.id,
  );
  const upstream = reachable(start, (id) => into.get(id)?.map((it) => it.from.id) ?? []);
  // That the traced column decides another model's rows is part of the answer.
  const folded = edges.filter(
    (it) => isKey(it) && (it.from.id !== start || upstream.has(it.to.id)),
  );
  return new Map(folded.map((it) => [it, upstream.has(it.to.id) ? it.to.id : it.from.id]));
}

function foldsOf({ cards, edges }: Canvas, isOfColumn: boolean, unfolded: string[]): Fold[] {
  const between = edges.filter(isBetween);
  const [into, outOf] = [grouped(between, (it) => it.to.id), grouped(between, (it) => it.from.id)];
  const parents = (id: string) => [...new Set(into.get(id)?.map((it) => it.from.id))];
  const children = (id: string) => [...new Set(outOf.get(id)?.map((it) => it.to.id))];
  const [start, ...others] = cards;
  const sortOf = ({ id, kind, unknown }: TracedCard) => {
    if (unfolded.includes(id) || !start) return undefined;
    if (MODELLING_KINDS.includes(kind))
      return MODELLING_KINDS.includes(start.kind) ? undefined : "layer";
    const neighbours = [parents(id), children(id)];
    const isInRun = neighbours.every((it) => it.length === 1 && it[0] !== start.id);
    return isOfColumn && !unknown && isInRun && into.get(id)?.every(isCopy) ? "copy" : undefined;
  };
  const sorts = new Map(others.map((it) => [it.id, sortOf(it)]));
  const folds: Fold[] = [];
  for (const [first, sort] of sorts) {
    if (!sort) continue;
    const ids = reachable(first, (id) =>
      [...parents(id), ...children(id)].filter((it) => sorts.get(it) === sort),
    );
    const members = others.filter((it) => ids.has(it.id));
    const tool = /^(Power BI|\S+)/.exec(members[0]!.noun)?.[0];
    const text =
      sort === "copy" ? counted(ids.size, "copy", "copies") : counted(ids.size, `${tool} step`);
    folds.push({ id: `fold ${first}`, text, members });
    ids.forEach((it) => sorts.delete(it));
  }
  return folds;
}

/** Where one wire ends at a struct and the next starts at its field, or the reverse, this joins them. */
function throughStructs(edges: Edge[]): Link[] {
  const between = edges.filter(isBetween);
  const leaving = grouped(between, (it) => it.from.id);
  const isWithin = (inner: Reference, outer: Reference) =>
    inner.column?.startsWith(`${outer.column}.`);
  return between.flatMap((edge) =>
    (leaving.get(edge.to.id) ?? [])
      .filter(({ from }) => isWithin(from, edge.to) || isWithin(edge.to, from))
      .map(({ from }) => ({ edge, from: edge.to, to: from })),
  );
}

/** The shortest of a card's names that no other card has. */
function titlesOf(cards: TracedCard[]): Map<string, string> {
  const names = (it: TracedCard) => [title(it), it.label, it.id];
  const [byTitle, byLabel] = [0, 1].map((at) => grouped(cards, (it) => names(it)[at]!));
  const choice = (it: TracedCard) =>
    byTitle!.get(title(it))?.length === 1 ? 0 : byLabel!.get(it.label)?.length === 1 ? 1 : 2;
  return new Map(cards.map((it) => [it.id, names(it)[choice(it)]!]));
}

export function pictureOf(canvas: Canvas, request: TraceRequest, unfolded: Unfolded): Picture {
  const isOfColumn = request.column !== undefined;
  const owners =
    isOfColumn && request.follow !== "rows" ? keyOwners(canvas) : new Map<Edge, string>();
  const isShown = (edge: Edge) => !owners.has(edge) || unfolded.keys.includes(owners.get(edge)!);
  const shown = narrowed(canvas, canvas.edges.filter(isShown));
  const folds = foldsOf(shown, isOfColumn, [...unfolded.cards, ...unfolded.keys]);
  const foldOf = new Map(folds.flatMap((fold) => fold.members.map((it) => [it.id, fold.id])));
  const drawn = (end: Reference) =>
    foldOf.has(end.id) ? { id: foldOf.get(end.id)!, column: null } : end;
  const links = [
    ...shown.edges.map((edge) => ({ edge, from: edge.from, to: edge.to })),
    ...throughStructs(shown.edges),
  ]
    .filter(({ from, to }) => !foldOf.has(from.id) || foldOf.get(from.id) !== foldOf.get(to.id))
    .map(({ edge, from, to }) => ({ edge, from: drawn(from), to: drawn(to) }));
  const cards = shown.cards.filter((it) => !foldOf.has(it.id));
  const columnsOf = (edges: Edge[]) => new Set(edges.map((it) => keyOf(it.from))).size;
  const keys = [...grouped([...owners.keys()], (it) => owners.get(it)!)].map(
    ([id, all]) => [id, columnsOf(all)] as const,
  );
  return { cards, titles: titlesOf(cards), folds, links, keys: new Map(keys) };
}
