import { useStore, useViewport } from "@xyflow/react";
import { ChevronLeft, ChevronRight } from "lucide-react";
import type { ReactElement } from "react";

import type { Reference } from "../data/types";
import { counted } from "../words";
import type { Box } from "./geometry";
import type { Layout } from "./layout.worker";
import type { Link } from "./picture";

interface Props {
  boxes: Map<string, Box>;
  links: Link[];
  layout: Layout;
  onReveal: (place: Reference) => void;
}

/** Counts the parents and children of the start that are out of view. A click goes to the next. */
export function Beyond({ boxes, links, layout, onReveal }: Props): ReactElement {
  const [{ x, y, zoom }, [start]] = [useViewport(), boxes.keys()];
  const [width, height] = [useStore((it) => it.width), useStore((it) => it.height)];
  const isHidden = (id: string) => {
    const [box, corner] = [boxes.get(id), layout.corners.get(id)];
    if (!box || !corner || id === start) return false;
    const [left, top] = [x + corner.x * zoom, y + corner.y * zoom];
    return left < 0 || top < 0 || left + box.width * zoom > width || top + box.head * zoom > height;
  };
  const hidden = (near: "from" | "to", far: "from" | "to") =>
    [...new Set(links.filter((it) => it[near].id === start).map((it) => it[far].id))].filter(
      isHidden,
    );
  const [parents, children] = [hidden("to", "from"), hidden("from", "to")];
  return (
    <>
      {parents[0] && (
        <button
          className="beyond floating before"
          onClick={() => onReveal({ id: parents[0]!, column: null })}
        >
          <ChevronLeft size={14} aria-hidden /> {counted(parents.length, "parent")} out of view
        </button>
      )}
      {children[0] && (
        <button
          className="beyond floating after"
          onClick={() => onReveal({ id: children[0]!, column: null })}
        >
          {counted(children.length, "child", "children")} out of view{" "}
          <ChevronRight size={14} aria-hidden />
        </button>
      )}
    </>
  );
}
