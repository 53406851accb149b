// Walks a static export's graph, nearest first.
import {
  type Canvas,
  type Card,
  columnCalled,
  type Edge,
  type Reference,
  Refusal,
  type TraceRequest,
  type Walk,
} from "../types";
import { type Graph, keyOf } from "./graph";
import { type Position, Stepper, type Way } from "./steps";

const MOST_CARDS = 200;

interface Reached {
  distance: number;
  unknown: boolean;
  columns: Set<string>;
}

class Walker {
  readonly nodes = new Map<string, Reached>();
  readonly edges = new Map<string, Edge>();
  isCutShort = false;

  constructor(
    private readonly graph: Graph,
    private readonly request: TraceRequest,
  ) {}

  walk(start: Reference, way: Way): void {
    const stepper = new Stepper(this.graph, this.request.follow, way);
    const first: Position = { place: start, reach: "values", isFollowed: true };
    const [layers, seen] = [[[first]], new Set<string>()];
    // A step within a node costs nothing, so a layer grows while it is walked.
    for (const [distance, layer] of layers.entries()) {
      for (const at of layer) {
        const key = `${keyOf(at.place)}\0${at.reach}${at.isFollowed}`;
        if (seen.has(key)) continue;
        seen.add(key);
        this.reach(at.place, distance).unknown ||= at.reach === "unknown";
        for (const { edge, next } of stepper.steps(at, at === first)) {
          const isLoop = edge !== undefined && edge.from.id === edge.to.id;
          if (distance >= (this.request.depth ?? Infinity) && !isLoop) {
            this.isCutShort = true;
            continue;
          }
          const far = distance + (edge && !isLoop ? 1 : 0);
          if (edge) this.record(edge, way === "down" ? [distance, far] : [far, distance]);
          if (next) (layers[far] ??= []).push(next);
        }
      }
    }
  }

  private record(edge: Edge, [from, to]: [number, number]): void {
    this.reach(edge.from, from);
    this.reach(edge.to, to);
    const key = JSON.stringify(edge);
    if (!this.edges.has(key)) this.edges.set(key, { ...edge, distance: Math.max(from, to) });
  }

  private reach({ id, column }: Reference, distance: number): Reached {
    const known = this.nodes.get(id) ?? { distance, unknown: false, columns: new Set<string>() };
    known.distance = Math.min(known.distance, distance);
    if (column !== null) known.columns.add(column);
    this.nodes.set(id, known);
    return known;
  }
}

function nameIn(card: Card, typed: string): string {
  const found = columnCalled(card, typed);
  if (!found)
    throw new Refusal("unknown-name", `there is no column \`${typed}\` in \`${card.label}\``);
  return found.name;
}

function trace(
  graph: Graph,
  request: TraceRequest,
): { nodes: Map<string, Reached>; edges: Edge[]; isCutShort: boolean } {
  const { card } = graph.called(request.id);
  const column = request.column === undefined ? null : nameIn(card, request.column);
  const walker = new Walker(graph, request);
  if (request.direction !== "up") walker.walk({ id: card.id, column }, "down");
  if (request.direction !== "down") walker.walk({ id: card.id, column }, "up");

  return { nodes: walker.nodes, edges: [...walker.edges.values()], isCutShort: walker.isCutShort };
}

export function walk(graph: Graph, request: TraceRequest): Walk {
  const { nodes, edges } = trace(graph, request);
  return {
    edges,
    nodes: [...nodes].map(([id, it]) => ({ ...graph.entry(id).card, ...it, columns: [] })),
  };
}

export function canvas(graph: Graph, request: TraceRequest): Canvas {
  const { nodes, edges, isCutShort } = trace(graph, request);
  const nearest = [...nodes].sort(([a, x], [b, y]) => x.distance - y.distance || (a < b ? -1 : 1));
  const shown = new Map(nearest.slice(0, MOST_CARDS));
  const cards = [...shown].map(([id, { distance, unknown, columns }]) => {
    const { card } = graph.entry(id);
    return {
      ...card,
      distance,
      unknown,
      traced: card.columns.map((it) => it.name).filter((it) => columns.has(it)),
    };
  });
  const between = edges.filter((it) => shown.has(it.from.id) && shown.has(it.to.id));
  return {
    version: 1,
    cards,
    edges: between,
    left_out: nodes.size - shown.size,
    is_cut_short: isCutShort,
    notes: [],
  };
}
