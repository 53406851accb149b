import { ViewportPortal } from "@xyflow/react";
import { memo, type ReactElement } from "react";

import type { Reference } from "../data/types";
import { placeName } from "../words";
import { arrowAt, type Wire } from "./geometry";
import { ROLES } from "./roles";
import { isSame, isSelected, selectEdge, type Selection } from "./view";

const Line = memo(function Line({
  wire: { edge, isInner, path, end },
  isLit,
}: {
  wire: Wire;
  isLit: boolean;
}): ReactElement {
  const label = `${placeName(edge.from)} to ${placeName(edge.to)}, ${edge.uncertain ? "perhaps " : ""}${edge.role}`;
  return (
    <g
      className={`wire ${edge.role}${isLit ? " lit" : ""}${edge.uncertain ? " uncertain" : ""}${isInner ? " inner" : ""}`}
      role={isInner ? undefined : "button"}
      aria-label={isInner ? undefined : label}
      onClick={() => selectEdge(edge)}
    >
      <title>{[label, edge.expression ?? edge.reason].filter(Boolean).join("\n")}</title>
      <path className="wire-reach" d={path} />
      <path className="wire-line" d={path} strokeDasharray={ROLES[edge.role]?.dashes} />
      <path className="wire-arrow" d={arrowAt(end)} />
    </g>
  );
});

/** One picture under the cards. React Flow's own edges would need a measured handle on every row. */
export function Wires({
  wires,
  selection,
  pointed,
}: {
  wires: Wire[];
  selection?: Selection;
  pointed?: Reference;
}): ReactElement {
  const isPointed = (end: Reference) =>
    pointed?.column === null ? end.id === pointed.id : isSame(end, pointed);
  return (
    <ViewportPortal>
      <svg className={pointed ? "wires pointing" : "wires"}>
        {/* A near miss counts, but never over a hit on another wire. */}
        {wires.map(({ edge, path }, at) => (
          <path key={at} className="wire-margin" d={path} onClick={() => selectEdge(edge)} />
        ))}
        {wires.map((wire, at) => (
          <Line
            key={at}
            wire={wire}
            isLit={
              isSelected(wire.edge, selection) ||
              isPointed(wire.edge.from) ||
              isPointed(wire.edge.to)
            }
          />
        ))}
      </svg>
    </ViewportPortal>
  );
}
