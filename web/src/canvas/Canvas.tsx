import { Background, MiniMap, Panel, ReactFlow, useReactFlow } from "@xyflow/react";
import { Download, Maximize, Minus, Plus } from "lucide-react";
import {
  type FocusEvent,
  type KeyboardEvent,
  type ReactElement,
  useEffect,
  useMemo,
  useRef,
  useState,
} from "react";

import type { Canvas as Trace, Reference, TraceRequest } from "../data/types";
import { download } from "../download";
import { familyOf } from "../parts/Badges";
import { IconButton } from "../parts/Controls";
import { Failed, Loading } from "../parts/States";
import { shortName } from "../words";
import { Card, type CardNode } from "./Card";
import { dot, svg } from "./diagram";
import { CARD_WIDTH, shapeOf, wiresOf } from "./geometry";
import { Legend } from "./Legend";
import { useLayout } from "./useLayout";
import { SMALLEST_ZOOM, useFraming } from "./useFraming";
import { type Selection, withoutRoles } from "./view";
import { Wires } from "./Wires";

const NODE_TYPES = { card: Card };
const PAN_KEYS: Record<string, [number, number]> = {
  ArrowLeft: [80, 0],
  ArrowRight: [-80, 0],
  ArrowUp: [0, 80],
  ArrowDown: [0, -80],
};

interface Props {
  trace: Trace;
  request: TraceRequest;
  hiddenRoles: string[];
  selection?: Selection;
}

export function Canvas({ trace, request, hiddenRoles, selection }: Props): ReactElement {
  const flow = useReactFlow();
  const { cards, edges } = useMemo(
    () => withoutRoles(trace, hiddenRoles, request),
    [trace, hiddenRoles, request],
  );
  // A model's own columns are listed from the start, so that one click traces any.
  const [filters, setFilters] = useState(
    new Map<string, string | undefined>(request.column ? [] : [[cards[0]?.id ?? "", ""]]),
  );
  const [pointed, setPointed] = useState<Reference>();
  const shapes = useMemo(
    () => new Map(cards.map((it) => [it.id, shapeOf(it, filters.get(it.id))])),
    [cards, filters],
  );
  const query = useLayout(shapes, edges);
  const layout = query.data;
  const framing = useFraming(shapes, query.isPlaceholderData ? undefined : layout);
  const wires = useMemo(
    () => (layout ? wiresOf(edges, shapes, layout) : []),
    [edges, shapes, layout],
  );

  const { hold } = framing;
  const nodes = useMemo(() => {
    const onOpen = (id: string, filter?: string) => {
      if (shapes.get(id)?.isOpen !== (filter !== undefined)) hold(id);
      setFilters((known) => new Map(known).set(id, filter));
    };
    return [...shapes].flatMap(([id, shape]): CardNode[] => {
      const position = layout?.corners.get(id);
      const start = shape.card.distance === 0 ? { id, column: request.column ?? null } : undefined;
      const data = {
        shape,
        start,
        selected: selection?.place.id === id ? selection.place : undefined,
        onOpen,
        onPoint: setPointed,
      };
      return position
        ? [{ id, type: "card", position, width: CARD_WIDTH, height: shape.height, data }]
        : [];
    });
  }, [shapes, layout, request, selection, hold]);

  // What led here, such as a hit or a row of the last trace, is gone, and took the focus with it.
  const frame = useRef<HTMLDivElement>(null);
  useEffect(() => {
    if (document.activeElement === document.body) frame.current?.focus({ preventScroll: true });
  }, []);

  const panBy = ([right, down]: [number, number]) => {
    const { x, y, zoom } = flow.getViewport();
    void flow.setViewport({ x: x + right, y: y + down, zoom });
  };
  const onKeyDown = (event: KeyboardEvent) => {
    const pan = PAN_KEYS[event.key];
    const act = pan
      ? () => panBy(pan)
      : { "+": flow.zoomIn, "=": flow.zoomIn, "-": flow.zoomOut, "0": framing.showAll }[event.key];
    if (
      !act ||
      event.target instanceof HTMLInputElement ||
      event.ctrlKey ||
      event.metaKey ||
      event.altKey
    )
      return;
    event.preventDefault();
    void act();
  };
  // Tab may land on a card that is out of view.
  const onFocus = ({ target, currentTarget }: FocusEvent) => {
    const [own, view] = [target.getBoundingClientRect(), currentTarget.getBoundingClientRect()];
    const isInView =
      own.left >= view.left &&
      own.right <= view.right &&
      own.top >= view.top &&
      own.bottom <= view.bottom;
    if (!isInView && target.matches(".card :focus-visible"))
      panBy([view.x + view.width / 2 - own.x, view.y + view.height / 2 - own.y]);
  };
  const name = [shortName(request.id), request.column].filter(Boolean).join(".");

  if (query.isError) return <Failed query={query} />;
  return (
    <div
      ref={frame}
      className="canvas"
      role="group"
      tabIndex={0}
      aria-label="Lineage. Arrow keys pan, plus and minus zoom, and 0 shows all."
      aria-busy={query.isFetching}
      onKeyDown={onKeyDown}
      onFocus={onFocus}
    >
      <ReactFlow
        nodes={nodes}
        nodeTypes={NODE_TYPES}
        minZoom={SMALLEST_ZOOM}
        maxZoom={1.6}
        nodesDraggable={false}
        nodesConnectable={false}
        nodesFocusable={false}
        elementsSelectable={false}
        zoomOnDoubleClick={false}
        disableKeyboardA11y
        attributionPosition="bottom-center"
      >
        <Background gap={22} size={1.2} />
        <Wires wires={wires} selection={selection} pointed={pointed} />
        <Panel position="bottom-left" className="canvas-corner">
          <div className="floating">
            <IconButton icon={Plus} label="Zoom in" onClick={() => void flow.zoomIn()} />
            <IconButton icon={Minus} label="Zoom out" onClick={() => void flow.zoomOut()} />
            <IconButton icon={Maximize} label="Show all" onClick={framing.showAll} />
          </div>
          <Legend edges={trace.edges} hidden={hiddenRoles} />
        </Panel>
        {layout && (
          <Panel position="top-right" className="floating downloads">
            <Download size={14} aria-hidden />
            <button
              aria-label="Download SVG"
              onClick={() =>
                download(`${name}.svg`, "image/svg+xml", svg([...shapes.values()], wires, layout))
              }
            >
              SVG
            </button>
            <button
              aria-label="Download DOT"
              onClick={() =>
                download(`${name}.dot`, "text/vnd.graphviz", dot([...shapes.values()], edges))
              }
            >
              DOT
            </button>
          </Panel>
        )}
        <MiniMap<CardNode>
          pannable
          zoomable
          nodeBorderRadius={12}
          style={{ width: 160, height: 104 }}
          nodeClassName={(node) => familyOf(node.data.shape.card.kind)}
        />
      </ReactFlow>
      {!layout && (
        <div className="cover">
          <Loading doing="Laying out" />
        </div>
      )}
    </div>
  );
}
