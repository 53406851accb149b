// Where each row and wire goes. The canvas and its SVG are both drawn from this.
import type { CardColumn, Edge, Reference, TracedCard } from "../data/types";
import { passesFilter } from "../parts/Controls";
import type { Gap, Layout, Point } from "./layout.worker";
import type { Fold, Link } from "./picture";
import { ROW_FONT, TITLE_FONT, wrapped } from "./wrap";

/** canvas.css has the same sizes. */
export const CARD_WIDTH = 236;
export const LINE_HEIGHT = 16;
const HEAD_PADDING = 32;
const ROW_PADDING = 8;
const FILTER_HEIGHT = 32;
const FOOT_HEIGHT = 26;
const TITLE_WIDTH = 178;
const ROW_WIDTH = 212;
const FOLD_WIDTH = 92;
const FOLD_HEIGHT = 42;

const MOST_FOLDED_ROWS = 10;
const MOST_OPEN_ROWS = 24;
const FEWEST_WITH_FILTER = 9;
const LOOP_REACH = 30;
const LANE = 6;
const WIDEST_BUNDLE = 24;

export interface Row {
  column: CardColumn;
  lines: string[];
  top: number;
  height: number;
}

/** A card or a fold, as far as wires and the layout care. */
export interface Box {
  id: string;
  width: number;
  height: number;
  /** A card's filter leaves this as it is, so that typing moves no other card. */
  room: number;
  head: number;
  rows: Row[];
}

export interface Shape extends Box {
  card: TracedCard;
  title: string[];
  isOpen: boolean;
  /** Absent if it has no filter. */
  filter?: string;
  /** The columns that it would list, if there were room. */
  omitted: number;
}

export interface FoldShape extends Box {
  fold: Fold;
}

export interface Wire {
  edge: Edge;
  /** It joins a struct to its field within a card, and continues that edge. */
  isInner: boolean;
  path: string;
  end: Point;
}

export function foldShape(fold: Fold): FoldShape {
  const height = FOLD_HEIGHT;
  return { id: fold.id, fold, width: FOLD_WIDTH, height, room: height, head: height, rows: [] };
}

function rowsOf(columns: CardColumn[], start: number): { rows: Row[]; end: number } {
  let end = start;
  const rows = columns.map((column) => {
    const { tags, inherited, state, broken, reads } = column;
    const badges =
      (tags.length + inherited.length ? 46 : 0) + (state || broken ? 68 : 0) + (reads ? 48 : 0);
    const lines = wrapped(column.name, ROW_FONT, Math.max(ROW_WIDTH - badges, ROW_WIDTH / 3));
    const [top, height] = [end, lines.length * LINE_HEIGHT + ROW_PADDING];
    end += height;
    return { column, lines, top, height };
  });
  return { rows, end };
}

/** `opened` is the text of its filter, and absent while it is folded. */
export function shapeOf(card: TracedCard, name: string, opened: string | undefined): Shape {
  const [traced, isOpen] = [new Set(card.traced), opened !== undefined];
  const filter = isOpen && card.columns.length >= FEWEST_WITH_FILTER ? opened : undefined;
  const listed = isOpen ? card.columns : card.columns.filter((it) => traced.has(it.name));
  const first = (columns: CardColumn[]) => {
    const tracedFirst = columns.toSorted(
      (a, b) => Number(traced.has(b.name)) - Number(traced.has(a.name)),
    );
    const kept = new Set(tracedFirst.slice(0, isOpen ? MOST_OPEN_ROWS : MOST_FOLDED_ROWS));
    return columns.filter((it) => kept.has(it));
  };
  const title = wrapped(name, TITLE_FONT, TITLE_WIDTH);
  const head = title.length * LINE_HEIGHT + HEAD_PADDING;
  const [top, foot] = [
    head + (filter === undefined ? 0 : FILTER_HEIGHT),
    card.columns.length ? FOOT_HEIGHT : 0,
  ];
  const matching = listed.filter((it) => passesFilter(filter, it.name));
  const { rows, end } = rowsOf(first(matching), top);
  const room = Math.max(end, filter ? rowsOf(first(listed), top).end : 0) + foot;
  const omitted = matching.length - rows.length;
  return {
    id: card.id,
    card,
    title,
    isOpen,
    filter,
    rows,
    omitted,
    head,
    room,
    width: CARD_WIDTH,
    height: end + foot,
  };
}

/** A column that is not listed is at its struct or the foot of its card, and a whole node at its head. */
export function anchor({ head, rows, height }: Box, { column }: Reference): number {
  if (column === null) return head / 2;
  const row = rows.findLast((it) => `${column}.`.startsWith(`${it.column.name}.`));
  return row ? row.top + row.height / 2 : height - FOOT_HEIGHT / 2;
}

function curve(from: Point, to: Point): string {
  const reach = Math.max(Math.abs(to.x - from.x) / 2, LOOP_REACH);
  return `C${from.x + reach},${from.y} ${to.x - reach},${to.y} ${to.x},${to.y}`;
}

interface Ends {
  link: Link;
  /** Both are on the left sides of their cards. */
  from: Point;
  to: Point;
}

/** Within a card, it loops out to the left. */
function loop({ from, to }: Ends): string {
  const spread = from.y === to.y ? LINE_HEIGHT : 0;
  return `M${from.x},${from.y}C${from.x - LOOP_REACH},${from.y - spread} ${to.x - LOOP_REACH},${to.y + spread} ${to.x},${to.y}`;
}

function route(from: Point, to: Point, gaps: Gap[], lane: number): string {
  let at = from;
  let path = `M${at.x},${at.y}`;
  for (const { x, y, width } of gaps) {
    path += `${curve(at, { x, y: y + lane })}h${width}`;
    at = { x: x + width, y: y + lane };
  }
  return path + curve(at, to);
}

/** Edges that would be drawn on top of each other are one wire. Others have a lane each. */
export function wiresOf(links: Link[], boxes: Map<string, Box>, layout: Layout): Wire[] {
  const bundles = new Map<string, Map<string, Ends>>();
  for (const link of links) {
    const [from, to] = [link.from, link.to].map((place) => {
      const [box, corner] = [boxes.get(place.id), layout.corners.get(place.id)];
      return box && corner && { x: corner.x, y: corner.y + anchor(box, place) };
    });
    // Most datasets have a field that uses another, which says nothing of the dataset as a whole.
    const isWithinView =
      link.from.id.startsWith("view.") && link.from.id === link.to.id && link.from.column === null;
    if (!from || !to || isWithinView) continue;
    const [pair, own] = [`${link.from.id}\0${link.to.id}`, `${from.y} ${to.y} ${link.edge.role}`];
    const known = bundles.get(pair) ?? new Map<string, Ends>();
    bundles.set(pair, known.has(own) ? known : known.set(own, { link, from, to }));
  }
  return [...bundles].flatMap(([pair, known]) => {
    const all = [...known.values()].sort((a, b) => a.from.y - b.from.y || a.to.y - b.to.y);
    const lane = (at: number) =>
      (at - (all.length - 1) / 2) * Math.min(LANE, WIDEST_BUNDLE / all.length);
    return all.map((it, at) => {
      const [{ link, from, to }, isLoop] = [it, it.link.from.id === it.link.to.id];
      const exit = { ...from, x: from.x + boxes.get(link.from.id)!.width };
      const path = isLoop ? loop(it) : route(exit, to, layout.gaps.get(pair) ?? [], lane(at));
      return {
        edge: link.edge,
        isInner: isLoop && link.edge.from.id !== link.edge.to.id,
        end: to,
        path,
      };
    });
  });
}

export const arrowAt = ({ x, y }: Point): string => `M${x},${y}l-7,-3.5v7z`;
