// Where the canvas looks: at a new trace, at what is selected, and steadily at a card that is opened.
import {
  getViewportForBounds,
  useOnViewportChange,
  useReactFlow,
  useStore,
  type Viewport,
} from "@xyflow/react";
import { useCallback, useEffect, useLayoutEffect, useRef } from "react";

import type { Reference } from "../data/types";
import { keepPlace, keptPlace } from "../place";
import { anchor, type Box } from "./geometry";
import type { Layout, Point } from "./layout.worker";

/** The smallest text of a card is 12 px, and stays above 11. */
const SMALLEST_LEGIBLE = 0.93;
const MARGIN = 24;
/** The zoom buttons and the legend lie over so much more of the bottom. */
const COVERED = 40;

export const SMALLEST_ZOOM = 0.03;

export interface Framing {
  showAll: () => void;
  showStart: () => void;
  /** Pans no further than it takes to bring a card or its row into view. */
  reveal: (place: Reference) => void;
  /** Keeps this card where it is on the screen through the next layout. */
  hold: (id: string) => void;
}

/** The offset at which a span is centred if it fits, and otherwise fills the view around `focus`. */
function offsetFor(view: number, size: number, focus: number): number {
  if (size + 2 * MARGIN <= view) return (view - size) / 2;
  return Math.max(view - size - MARGIN, Math.min(MARGIN, view / 2 - focus));
}

/** How far a span must move to be within the view. Its start matters more than its end. */
export const shiftInto = (view: number, start: number, end: number): number =>
  Math.max(MARGIN - start, Math.min(0, view - MARGIN - end));

/** Keeps the viewport with the entry in the history, and gives what was kept for this trace. */
function useKeptViewport(trace: string): () => Viewport | undefined {
  const timer = useRef(0);
  useOnViewportChange({
    onEnd: (viewport) => {
      const entry = location.hash;
      // Browsers limit how often the history may be written, and a held key pans many times a second.
      clearTimeout(timer.current);
      timer.current = window.setTimeout(() => {
        if (location.hash === entry) keepPlace("canvas", { trace, viewport });
      }, 150);
    },
  });
  useEffect(() => () => clearTimeout(timer.current), [timer]);
  return () => {
    const kept = keptPlace<{ trace: string; viewport: Viewport }>("canvas");
    return kept?.trace === trace ? kept.viewport : undefined;
  };
}

/** `trace` is a text that changes when other cards would be drawn. */
export function useFraming(
  trace: string,
  boxes: Map<string, Box>,
  layout?: Layout,
  selected?: Reference,
): Framing {
  const [flow, keptViewport] = [useReactFlow(), useKeptViewport(trace)];
  const [width, height] = [useStore((it) => it.width), useStore((it) => it.height - COVERED)];
  const isReady = useStore((it) => it.panZoom !== null) && width > 0;
  const last = useRef<{ layout?: Layout; held?: { id: string; corner: Point }; view?: string }>({});
  const bounds = () => {
    const placed = [...boxes].map(([id, box]) => ({
      ...box,
      x: 0,
      y: 0,
      ...layout?.corners.get(id),
    }));
    const [right, bottom] = [
      placed.map((it) => it.x + it.width),
      placed.map((it) => it.y + it.height),
    ];
    return { x: 0, y: 0, width: Math.max(...right), height: Math.max(...bottom) };
  };
  const fitting = () =>
    getViewportForBounds(bounds(), width, height, SMALLEST_ZOOM, 1, `${MARGIN}px`);
  const showStart = () => {
    const [[start], all, zoom] = [
      boxes.values(),
      bounds(),
      Math.max(fitting().zoom, SMALLEST_LEGIBLE),
    ];
    const corner = start && layout?.corners.get(start.id);
    if (!corner) return;
    const x = offsetFor(width, all.width * zoom, (corner.x + start.width / 2) * zoom);
    const middle = corner.y * zoom + Math.min(start.height * zoom, height - 2 * MARGIN) / 2;
    void flow.setViewport({ x, y: offsetFor(height, all.height * zoom, middle), zoom });
  };
  const reveal = (place: Reference) => {
    const [box, corner, { x, y, zoom }] = [
      boxes.get(place.id),
      layout?.corners.get(place.id),
      flow.getViewport(),
    ];
    if (!box || !corner) return;
    const [left, top, bottom] = [
      x + corner.x * zoom,
      y + corner.y * zoom,
      (anchor(box, place) + MARGIN) * zoom,
    ];
    const down = shiftInto(height, top + Math.max(0, bottom + 2 * MARGIN - height), top + bottom);
    void flow.setViewport({
      x: x + shiftInto(width, left, left + box.width * zoom),
      y: y + down,
      zoom,
    });
  };

  useLayoutEffect(() => {
    if (!layout || !isReady) return;
    const { held, layout: earlier, view: seen } = last.current;
    // The panel takes its room from the canvas, so a change of size may hide what was selected.
    const view = JSON.stringify([selected, width, height]);
    last.current = { layout, view, held: layout === earlier ? held : undefined };
    const moved = held && layout !== earlier && layout.corners.get(held.id);
    if (moved) {
      const { x, y, zoom } = flow.getViewport();
      void flow.setViewport({
        x: x + (held.corner.x - moved.x) * zoom,
        y: y + (held.corner.y - moved.y) * zoom,
        zoom,
      });
      return;
    }
    const kept = earlier ? undefined : keptViewport();
    if (kept) void flow.setViewport(kept);
    else if (layout !== earlier) showStart();
    if (selected && (layout !== earlier || view !== seen)) reveal(selected);
  });
  const hold = useCallback((id: string) => {
    const corner = last.current.layout?.corners.get(id);
    last.current.held = corner && { id, corner };
  }, []);
  return {
    showAll: () => void flow.setViewport(fitting(), { duration: 200 }),
    showStart,
    reveal,
    hold,
  };
}
