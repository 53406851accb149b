import { Background, MiniMap, Panel, ReactFlow, useReactFlow } from "@xyflow/react";
import { Crosshair, Download, FoldHorizontal, Maximize, Minus, Plus } from "lucide-react";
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
import { update } from "../routing";
import { placeName } from "../words";
import { Beyond } from "./Beyond";
import { Card, type CardNode, FoldedStep, type FoldNode } from "./Card";
import { dot, svg } from "./diagram";
import { type Box, type FoldShape, foldShape, shapeOf, wiresOf } from "./geometry";
import { Legend } from "./Legend";
import { narrowed, pictureOf } from "./picture";
import { useLayout } from "./useLayout";
import { shiftInto, SMALLEST_ZOOM, useFraming } from "./useFraming";
import { type Selection, type Toggle, toggle, useToggled } from "./view";
import { Wires } from "./Wires";

const NODE_TYPES = { card: Card, fold: FoldedStep };
/** In pixels. A hand moves a little in any click. */
const LONGEST_CLICK = 6;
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
  const [flow, frame] = [useReactFlow(), useRef<HTMLDivElement>(null)];
  const [open, keys, unfolded] = [useToggled("open"), useToggled("keys"), useToggled("unfold")];
  const shown = useMemo(
    () =>
      narrowed(
        trace,
        trace.edges.filter((it) => !hiddenRoles.includes(it.role)),
      ),
    [trace, hiddenRoles],
  );
  // What a link selects must be drawn. What is clicked later already is.
  const [linked] = useState(selection?.place.id ?? "");
  const picture = useMemo(
    () => pictureOf(shown, request, { keys, cards: [...unfolded, linked] }),
    [shown, request, keys, unfolded, linked],
  );
  const [filters, setFilters] = useState(new Map<string, string>());
  const [pointed, setPointed] = useState<Reference>();
  const { shapes, folds, boxes } = useMemo(() => {
    const shapes = picture.cards.map((card, at) => {
      // A model's own columns are listed from the start, so that one click traces any.
      const isOpen = open.includes(card.id) !== (at === 0 && !request.column);
      return shapeOf(
        card,
        picture.titles.get(card.id)!,
        isOpen ? (filters.get(card.id) ?? "") : undefined,
      );
    });
    const folds = picture.folds.map(foldShape);
    return {
      shapes,
      folds,
      boxes: new Map<string, Box>([...shapes, ...folds].map((it) => [it.id, it])),
    };
  }, [picture, open, filters, request]);
  const query = useLayout(boxes, picture.links);
  const layout = query.data;
  const framing = useFraming(
    JSON.stringify([request, hiddenRoles, keys, unfolded]),
    boxes,
    query.isPlaceholderData ? undefined : layout,
    selection?.place,
  );
  const wires = useMemo(
    () => (layout ? wiresOf(picture.links, boxes, layout) : []),
    [picture, boxes, layout],
  );

  const { hold } = framing;
  const nodes = useMemo(() => {
    const placed = ({ id, width, height }: Box) => {
      const position = layout?.corners.get(id);
      return position ? [{ id, position, width, height }] : [];
    };
    const actions = {
      onToggle: (what: Toggle, id: string) => {
        hold(id);
        toggle(what, [id]);
      },
      onFilter: (id: string, text: string) => {
        hold(id);
        setFilters((known) => new Map(known).set(id, text));
      },
      onPoint: setPointed,
    };
    const onUnfold = ({ id, fold }: FoldShape) => {
      const neighbours = picture.links.filter((it) => it.to.id === id).map((it) => it.from.id);
      hold(neighbours[0] ?? "");
      toggle(
        "unfold",
        fold.members.map((it) => it.id),
      );
      frame.current?.focus({ preventScroll: true });
    };
    const cards = shapes.flatMap((shape): CardNode[] => {
      const { id, distance } = shape.card;
      const data = {
        ...actions,
        shape,
        start: distance === 0 ? { id, column: request.column ?? null } : undefined,
        selected: selection?.place.id === id ? selection.place : undefined,
        keys: picture.keys.get(id) ?? 0,
        showsKeys: keys.includes(id),
      };
      return placed(shape).map((it) => ({ ...it, type: "card", data }));
    });
    const steps = folds.flatMap((shape): FoldNode[] =>
      placed(shape).map((it) => ({ ...it, type: "fold", data: { shape, onUnfold } })),
    );
    return [...cards, ...steps];
  }, [shapes, folds, picture, keys, layout, request, selection, hold, frame]);

  // What led here, such as a hit or a row of the last trace, is gone, and took the focus with it.
  useEffect(() => {
    if (document.activeElement === document.body) frame.current?.focus({ preventScroll: true });
  }, [frame]);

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
    if (!target.matches(".react-flow__node :focus-visible")) return;
    // The browser has scrolled what must only be panned.
    currentTarget.querySelector(".react-flow")?.scrollTo(0, 0);
    const [own, view] = [target.getBoundingClientRect(), currentTarget.getBoundingClientRect()];
    panBy([
      shiftInto(view.width, own.left - view.left, own.right - view.left),
      shiftInto(view.height - own.height, own.top - view.top, own.bottom - view.top),
    ]);
  };
  const name = placeName({ id: request.id, column: request.column ?? null });

  if (query.isError) return <Failed query={query} />;
  return (
    <div
      ref={frame}
      className="canvas"
      role="group"
      tabIndex={0}
      aria-label="Lineage. Arrow keys pan, plus and minus zoom, 0 shows all, and P goes to the details."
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
        paneClickDistance={LONGEST_CLICK}
        zoomOnDoubleClick={false}
        disableKeyboardA11y
        attributionPosition="top-right"
      >
        <Background gap={22} size={1.2} />
        <Wires wires={wires} selection={selection} pointed={pointed} />
        <Panel position="bottom-left" className="canvas-corner">
          <div className="floating">
            <IconButton icon={Plus} label="Zoom in" onClick={() => void flow.zoomIn()} />
            <IconButton icon={Minus} label="Zoom out" onClick={() => void flow.zoomOut()} />
            <IconButton icon={Maximize} label="Show all" onClick={framing.showAll} />
            <IconButton icon={Crosshair} label="Back to the start" onClick={framing.showStart} />
            {keys.length + unfolded.length > 0 && (
              <IconButton
                icon={FoldHorizontal}
                label="Fold again"
                onClick={() => update({ keys: null, unfold: null })}
              />
            )}
          </div>
          <Legend edges={trace.edges} hidden={hiddenRoles} />
          {layout && (
            <div className="floating downloads">
              <Download size={14} aria-hidden />
              <button
                aria-label="Download SVG"
                onClick={() =>
                  download(
                    `${name}.svg`,
                    "image/svg+xml",
                    svg({ shapes, folds, wires, layout }, trace),
                  )
                }
              >
                SVG
              </button>
              <button
                aria-label="Download DOT"
                onClick={() => download(`${name}.dot`, "text/vnd.graphviz", dot(shown))}
              >
                DOT
              </button>
            </div>
          )}
        </Panel>
        <MiniMap<CardNode | FoldNode>
          pannable
          zoomable
          nodeBorderRadius={12}
          style={{ width: 132, height: 72 }}
          nodeClassName={(node) =>
            node.type === "card" ? familyOf(node.data.shape.card.kind) : "plain"
          }
        />
      </ReactFlow>
      {layout && (
        <Beyond boxes={boxes} links={picture.links} layout={layout} onReveal={framing.reveal} />
      )}
      {!layout && (
        <div className="cover">
          <Loading doing="Laying out" />
        </div>
      )}
    </div>
  );
}
