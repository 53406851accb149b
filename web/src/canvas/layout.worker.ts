// Lays out cards from left to right. It takes up to seconds, so it has a thread of its own.
import dagre from "@dagrejs/dagre";

/** With more, the better ranking takes many seconds. */
const MOST_LINKS_TO_OPTIMISE = 350;
/** It keeps the neighbours of the start beside it. */
const WEIGHT_AT_START = 20;

export interface Point {
  x: number;
  y: number;
}

export interface Gap extends Point {
  width: number;
}

export interface Task {
  /** The start comes first. */
  sizes: [id: string, width: number, height: number][];
  links: [from: string, to: string][];
}

export interface Layout {
  /** Each card's top left. */
  corners: Map<string, Point>;
  /** For a link that passes other columns of cards, where it enters each. By its ends, joined by NUL. */
  gaps: Map<string, Gap[]>;
}

function layOut({ sizes, links }: Task): Layout {
  const graph = new dagre.graphlib.Graph();
  const ranker = links.length > MOST_LINKS_TO_OPTIMISE ? "tight-tree" : "network-simplex";
  graph.setGraph({ rankdir: "LR", nodesep: 18, edgesep: 18, ranksep: 52, ranker });
  // Numbers, because dagre keeps nodes in an object and an id could be `__proto__`.
  const numbers = new Map(sizes.map(([id], at) => [id, String(at)]));
  const ends = (link: string[]) => link.map((it) => numbers.get(it)!) as [string, string];
  sizes.forEach(([id, width, height]) => graph.setNode(numbers.get(id)!, { width, height }));
  for (const link of links.map(ends))
    graph.setEdge(...link, { weight: link.includes("0") ? WEIGHT_AT_START : 1 });
  dagre.layout(graph);

  const [corners, widths] = [new Map<string, Point>(), new Map<number, number>()];
  for (const [id, width, height] of sizes) {
    const { x, y } = graph.node(numbers.get(id)!);
    corners.set(id, { x: Math.round(x - width / 2), y: Math.round(y - height / 2) });
    widths.set(Math.round(x), Math.max(width, widths.get(Math.round(x)) ?? 0));
  }
  const gapsOf = (link: [string, string]): Gap[] => {
    const points: Point[] = graph.edge(...ends(link)).points.slice(1, -1);
    const [from, to] = ends(link).map((it) => graph.node(it).x);
    return points.flatMap(({ x, y }) => {
      const width = x > from && x < to ? widths.get(Math.round(x)) : undefined;
      return width ? [{ x: Math.round(x - width / 2), y: Math.round(y), width }] : [];
    });
  };
  return { corners, gaps: new Map(links.map((it) => [it.join("\0"), gapsOf(it)])) };
}

onmessage = (event: MessageEvent<Task>) => postMessage(layOut(event.data));
