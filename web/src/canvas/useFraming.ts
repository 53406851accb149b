// Where the canvas looks: at a new trace, and steadily at a card that is being opened.
import { getViewportForBounds, useReactFlow, useStore } from "@xyflow/react";
import { useCallback, useLayoutEffect, useRef } from "react";

import { CARD_WIDTH, type Shape } from "./geometry";
import type { Layout, Point } from "./layout.worker";

/** Any smaller and names cannot be read, so a larger trace is shown around its start. */
const SMALLEST_LEGIBLE = 0.5;
const AROUND_START = 0.75;
const MARGIN = 40;
/** The minimap and the legend lie over so much more of the bottom. */
const COVERED = 84;

export const SMALLEST_ZOOM = 0.03;

interface Framing {
  showAll: () => void;
  /** Keeps this card where it is on the screen through the next layout. */
  hold: (id: string) => void;
}

/** The offset at which a span is centred if it fits, and otherwise fills the view around `focus`. */
function offsetFor(view: number, size: number, focus: number): number {
  if (size + 2 * MARGIN <= view) return (view - size) / 2;
  return Math.max(view - size - MARGIN, Math.min(MARGIN, view / 2 - focus));
}

export function useFraming(shapes: Map<string, Shape>, layout: Layout | undefined): Framing {
  const flow = useReactFlow();
  const [width, height] = [
    useStore((it) => it.width),
    useStore((it) => Math.max(it.height - COVERED, it.height * 0.75)),
  ];
  const isReady = useStore((it) => it.panZoom !== null) && width > 0;
  const last = useRef<{ layout?: Layout; held?: { id: string; corner: Point } }>({});
  const bounds = () => {
    const corners = [...(layout?.corners ?? [])];
    const right = Math.max(...corners.map(([, it]) => it.x + CARD_WIDTH));
    return {
      x: 0,
      y: 0,
      width: right,
      height: Math.max(...corners.map(([id, it]) => it.y + (shapes.get(id)?.height ?? 0))),
    };
  };
  const fitting = () =>
    getViewportForBounds(bounds(), width, height, SMALLEST_ZOOM, 1, `${MARGIN}px`);

  useLayoutEffect(() => {
    const { held, layout: earlier } = last.current;
    if (!layout || !isReady || layout === earlier) return;
    last.current = { layout };
    const moved = held && layout.corners.get(held.id);
    if (moved) {
      const { x, y, zoom } = flow.getViewport();
      void flow.setViewport({
        x: x + (held.corner.x - moved.x) * zoom,
        y: y + (held.corner.y - moved.y) * zoom,
        zoom,
      });
      return;
    }
    const all = bounds();
    const zoom = fitting().zoom < SMALLEST_LEGIBLE ? AROUND_START : fitting().zoom;
    const [start = { x: 0, y: 0 }] = layout.corners.values();
    const x = offsetFor(width, all.width * zoom, (start.x + CARD_WIDTH / 2) * zoom);
    void flow.setViewport({
      x,
      y: offsetFor(height, all.height * zoom, (start.y + MARGIN) * zoom),
      zoom,
    });
  });
  const hold = useCallback((id: string) => {
    const corner = last.current.layout?.corners.get(id);
    last.current.held = corner && { id, corner };
  }, []);
  return { showAll: () => void flow.setViewport(fitting(), { duration: 200 }), hold };
}
