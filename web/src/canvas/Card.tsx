import type { Node, NodeProps } from "@xyflow/react";
import { ChevronDown, ChevronUp, KeyRound } from "lucide-react";
import { memo, type ReactElement } from "react";

import type { Reference } from "../data/types";
import { Badge, familyOf, InheritedTags, KindIcon, Marks, Reads, Tags } from "../parts/Badges";
import { FilterInput } from "../parts/Controls";
import { counted, partNoun, spoken } from "../words";
import type { FoldShape, Shape } from "./geometry";
import { select, type Toggle, traceFrom } from "./view";

export type CardNode = Node<
  {
    shape: Shape;
    /** These two are absent unless they are of this card. */
    start?: Reference;
    selected?: Reference;
    keys: number;
    showsKeys: boolean;
    onToggle: (what: Toggle, id: string) => void;
    onFilter: (id: string, text: string) => void;
    onPoint: (place?: Reference) => void;
  },
  "card"
>;
export type FoldNode = Node<{ shape: FoldShape; onUnfold: (shape: FoldShape) => void }, "fold">;

function Lines({ lines }: { lines: string[] }): ReactElement {
  return (
    <>
      {lines.map((line, at) => (
        <span key={at} className="line">
          {line}
        </span>
      ))}
    </>
  );
}

function Foot({ shape, keys, showsKeys, onToggle }: CardNode["data"]): ReactElement | null {
  const { card, isOpen, omitted, rows } = shape;
  if (card.columns.length === 0) return null;
  const [all, Arrow] = [
    counted(card.columns.length, partNoun(card.kind)),
    isOpen ? ChevronUp : ChevronDown,
  ];
  const folded = omitted ? `${omitted} more traced` : all;
  return (
    <div className="card-foot">
      {!isOpen && rows.length === card.columns.length ? (
        <span>{all}</span>
      ) : (
        <button aria-expanded={isOpen} onClick={() => onToggle("open", card.id)}>
          {!isOpen ? folded : omitted ? `Fold · ${omitted} more` : "Fold"}{" "}
          <Arrow size={12} aria-hidden />
        </button>
      )}
      {keys > 0 && (
        <button
          className="card-keys auxiliary"
          title="Columns that only decide rows, as in a join or a filter"
          aria-pressed={showsKeys}
          onClick={() => onToggle("keys", card.id)}
        >
          <KeyRound size={12} aria-hidden /> {counted(keys, "key")}
        </button>
      )}
    </div>
  );
}

export const Card = memo(function Card({ data }: NodeProps<CardNode>): ReactElement {
  const { shape, start, selected, onFilter, onPoint } = data;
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
        style={{ height: shape.head }}
        title={`Details of ${card.label}`}
        {...pointing(null)}
        onClick={() => select({ place: { id, column: null } })}
        onDoubleClick={() => traceFrom({ id, column: null })}
      >
        <KindIcon kind={card.kind} />
        <span className="card-title">
          <Lines lines={shape.title} />
        </span>
        <span className="card-facts">
          <span className="card-kind">
            {card.noun}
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
            onChange={(text) => onFilter(id, text)}
          />
        </div>
      )}
      {rows.map(
        ({ column: { name, type, state, broken, reads, tags, inherited }, lines, height }) => (
          <button
            key={name}
            aria-label={[name, broken && "broken", state].filter(Boolean).join(", ")}
            className={traced.has(name) ? "card-row traced" : "card-row"}
            style={{ height }}
            title={`Trace ${name}${type ? ` (${type})` : ""}`}
            aria-current={start?.column === name}
            {...pointing(name)}
            onClick={() => traceFrom({ id, column: name })}
          >
            <span className="card-column">
              <Lines lines={lines} />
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
        ),
      )}
      <Foot {...data} />
    </section>
  );
});

export function FoldedStep({ data: { shape, onUnfold } }: NodeProps<FoldNode>): ReactElement {
  const { text, members } = shape.fold;
  const isBroken = members.some((it) =>
    it.columns.some((own) => own.broken && it.traced.includes(own.name)),
  );
  return (
    <button
      className={`fold ${isBroken ? "bad" : familyOf(members[0]!.kind)}`}
      title={`Show ${members.map((it) => it.label).join(", ")}${isBroken ? ". A part is broken" : ""}`}
      aria-expanded={false}
      onClick={() => onUnfold(shape)}
    >
      {text}
    </button>
  );
}
