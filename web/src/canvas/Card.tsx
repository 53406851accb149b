import type { Node, NodeProps } from "@xyflow/react";
import { ChevronDown, ChevronUp } from "lucide-react";
import { memo, type ReactElement } from "react";

import type { Reference } from "../data/types";
import { Badge, familyOf, InheritedTags, KindIcon, Marks, Reads, Tags } from "../parts/Badges";
import { FilterInput } from "../parts/Controls";
import { Squeezed } from "../parts/Text";
import { counted, isBi, spoken, title } from "../words";
import type { Shape } from "./geometry";
import { select, traceFrom } from "./view";

export type CardNode = Node<{
  shape: Shape;
  /** These two are absent unless they are of this card. */
  start?: Reference;
  selected?: Reference;
  /** With the text of its filter, or with nothing to fold it. */
  onOpen: (id: string, filter?: string) => void;
  onPoint: (place?: Reference) => void;
}>;

function Foot({ shape, onOpen }: Pick<CardNode["data"], "shape" | "onOpen">): ReactElement | null {
  const { card, isOpen, omitted, rows } = shape;
  const all = counted(
    card.columns.length,
    card.kind === "dashboard" ? "tile" : isBi(card.kind) ? "field" : "column",
  );
  if (card.columns.length === 0) return null;
  if (!isOpen && rows.length === card.columns.length) return <div className="card-foot">{all}</div>;
  const Arrow = isOpen ? ChevronUp : ChevronDown;
  const text = isOpen
    ? omitted
      ? `Fold · filter for ${omitted} more`
      : "Fold"
    : omitted
      ? `${omitted} more traced · ${all}`
      : all;
  return (
    <button
      className="card-foot"
      aria-expanded={isOpen}
      onClick={() => onOpen(card.id, isOpen ? undefined : "")}
    >
      {text} <Arrow size={12} aria-hidden />
    </button>
  );
}

export const Card = memo(function Card({
  data: { shape, start, selected, onOpen, onPoint },
}: NodeProps<CardNode>): ReactElement {
  const { card, rows, filter } = shape;
  const [{ id }, traced] = [card, new Set(card.traced)];
  const pointing = (column: string | null) => ({
    onMouseEnter: () => onPoint({ id, column }),
    onMouseLeave: () => onPoint(),
  });
  const marks = [
    familyOf(card.kind),
    start && "start",
    selected && "selected",
    card.unknown && "doubted",
  ];
  return (
    <section className={`card ${marks.filter(Boolean).join(" ")}`} aria-label={card.label}>
      <button
        className="card-head"
        title={card.label}
        aria-label={`Details of ${card.label}`}
        {...pointing(null)}
        onClick={() => select({ place: { id, column: null } })}
        onDoubleClick={() => traceFrom({ id, column: null })}
      >
        <KindIcon kind={card.kind} />
        <span className="card-title">
          <Squeezed text={title(card)} />
        </span>
        <span className="card-facts">
          <span className="card-kind">
            {spoken(card.kind)}
            {card.kind === "model" && card.materialized && ` · ${spoken(card.materialized)}`}
          </span>
          <Badge word={card.status} />
          <Marks of={card} />
          <Reads reads={card.reads} />
        </span>
      </button>
      {filter !== undefined && (
        <div className="card-filter nopan">
          <FilterInput
            label="Filter columns"
            value={filter}
            onChange={(text) => onOpen(id, text)}
          />
        </div>
      )}
      {rows.map(({ name, type, state, broken, reads, tags, inherited }) => (
        <button
          key={name}
          aria-label={[name, broken && "broken", state].filter(Boolean).join(", ")}
          className={traced.has(name) ? "card-row traced" : "card-row"}
          title={`Trace ${name}${type ? ` (${type})` : ""}`}
          aria-current={start?.column === name}
          {...pointing(name)}
          onClick={() => traceFrom({ id, column: name })}
        >
          <span className="card-column">
            <Squeezed text={name} />
          </span>
          {/* A row has room for one, and the panel has all. */}
          {inherited.length > 0 ? (
            <InheritedTags tags={inherited.slice(0, 1)} />
          ) : (
            <Tags tags={tags.slice(0, 1)} />
          )}
          <Marks of={{ state, broken }} />
          <Reads reads={reads} />
        </button>
      ))}
      <Foot shape={shape} onOpen={onOpen} />
    </section>
  );
});
