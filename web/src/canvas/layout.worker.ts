// Lays out cards from left to right. It takes up to seconds, so it has a thread of its own.
import dagre from "@dagrejs/dagre";

/** With more, the better ranking takes many seconds. */
const MOST_LINKS_TO_OPTIMISE = 350;

export interface Point {
  x: number;
  y: number;
}

export interface Task {
  width: number;
  heights: [id: string, height: number][];
  links: [from: string, to: string][];
}

export interface Layout {
  /** Each card's top left. */
  corners: Map<string, Point>;
  /** For a link that passes other columns of cards, where it enters each. By its ends, joined by NUL. */
  gaps: Map<string, Point[]>;
}

function layOut({ width, heights, links }: Task): Layout {
  const graph = new dagre.graphlib.Graph();
  const ranker = links.length > MOST_LINKS_TO_OPTIMISE ? "tight-tree" : "network-simplex";
  graph.setGraph({ rankdir: "LR", nodesep: 20, edgesep: 24, ranksep: 72, ranker });
  // Numbers, because dagre keeps nodes in an object and an id could be `__proto__`.
  const numbers = new Map(heights.map(([id], at) => [id, String(at)]));
  heights.forEach(([id, height]) => graph.setNode(numbers.get(id)!, { width, height }));
  links.forEach(([from, to]) => graph.setEdge(numbers.get(from)!, numbers.get(to)!, {}));
  dagre.layout(graph);

  const corners = new Map(
    heights.map(([id, height]) => {
      const { x, y } = graph.node(numbers.get(id)!);
      return [id, { x: Math.round(x - width / 2), y: Math.round(y - height / 2) }];
    }),
  );
  const columns = new Set([...corners.values()].map((it) => it.x));
  const gaps = new Map(
    links.map(([from, to]) => {
      const points: Point[] = graph.edge(numbers.get(from)!, numbers.get(to)!).points;
      const entries = points
        .slice(1, -1)
        .map(({ x, y }) => ({ x: Math.round(x - width / 2), y: Math.round(y) }));
      return [
        `${from}\0${to}`,
        entries.filter(
          ({ x }) => columns.has(x) && x > corners.get(from)!.x && x < corners.get(to)!.x,
        ),
      ];
    }),
  );
  return { corners, gaps };
}

onmessage = (event: MessageEvent<Task>) => postMessage(layOut(event.data));
