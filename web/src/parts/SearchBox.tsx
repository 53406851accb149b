import { Search } from "lucide-react";
import { type KeyboardEvent, type ReactElement, useEffect, useId, useState } from "react";

import { useSearch } from "../data/queries";
import type { Hit } from "../data/types";
import { href, traceHref } from "../routing";
import { fullName, isBi, partNoun } from "../words";
import { KindIcon, Marks, Reads } from "./Badges";
import { Failed } from "./States";
import { Notes, PlaceName } from "./Text";

const FIRST_HITS = 40;
const MOST_HITS = 1000;

interface Props {
  text: string;
  onText: (text: string) => void;
  onPick: (hit: Hit) => void;
  /** Added to what is typed. */
  filters?: string;
  placeholder?: string;
  /** With nothing typed, it lists what is most read. */
  showsAlways?: boolean;
}

/** Its column, with any key inside that. */
export const columnOfHit = ({ column, key }: Hit): string | null =>
  key ? `${column}.${key}` : column;
export const traceOfHit = (hit: Hit): string => traceHref(hit.id, columnOfHit(hit));

function HitRow({ hit }: { hit: Hit }): ReactElement {
  const part = hit.value
    ? "value"
    : hit.key
      ? "key"
      : isBi(hit.kind)
        ? partNoun(hit.kind)
        : hit.type?.toLowerCase();
  const kind = hit.column === null ? hit.noun.replaceAll("_", " ") : (part ?? "column");
  return (
    <>
      <KindIcon kind={hit.kind} isColumn={hit.column !== null} />
      <span className="hit-name">
        <PlaceName place={{ id: hit.id, column: columnOfHit(hit) }} label={fullName(hit)} />
        {hit.value && ` = '${hit.value}'`}
      </span>
      <span className="hit-text">{hit.description}</span>
      <Marks of={hit} />
      <Reads reads={hit.reads} />
      <span className="hit-kind">{kind}</span>
    </>
  );
}

export function SearchBox({
  text,
  onText,
  onPick,
  filters = "",
  placeholder,
  showsAlways = false,
}: Props): ReactElement {
  const [id, isOpen] = [useId(), showsAlways || text.trim() !== ""];
  const [limit, setLimit] = useState(FIRST_HITS);
  const query = useSearch(`${text} ${filters}`.trim(), limit, isOpen);
  const [active, setActive] = useState(0);
  // Enter may come before the answer to the last letter.
  const [isEntered, setEntered] = useState(false);
  const hits = isOpen ? query.data?.hits : undefined;
  const chosen = query.isPlaceholderData ? undefined : hits?.[active];
  useEffect(() => {
    if (isEntered && chosen) {
      setEntered(false);
      onPick(chosen);
    }
  }, [isEntered, chosen, onPick]);
  useEffect(() => {
    document.getElementById(`${id}-${active}`)?.scrollIntoView({ block: "nearest" });
  }, [id, active]);

  const type = (typed: string) => {
    setActive(0);
    setLimit(FIRST_HITS);
    setEntered(false);
    onText(typed);
  };
  const onKeyDown = (event: KeyboardEvent) => {
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (step && hits?.length) setActive((active + step + hits.length) % hits.length);
    if (event.key === "Enter") setEntered(isOpen);
    if (event.key === "Escape" && !showsAlways) type("");
    if (step || event.key === "Enter") event.preventDefault();
  };
  return (
    <div className="search">
      <label className="search-field">
        <Search size={18} aria-hidden />
        <input
          autoFocus
          role="combobox"
          aria-label="Search"
          aria-expanded={isOpen}
          aria-controls={id}
          aria-activedescendant={chosen && `${id}-${active}`}
          autoComplete="off"
          spellCheck={false}
          maxLength={500}
          placeholder={placeholder ?? "Search models, columns, fields and dashboards"}
          value={text}
          onChange={(event) => type(event.target.value)}
          onKeyDown={onKeyDown}
        />
      </label>
      {isOpen && (
        <div className="search-results">
          <ul
            id={id}
            role="listbox"
            aria-label="Results"
            tabIndex={-1}
            aria-busy={query.isFetching}
          >
            {hits?.map((hit, at) => (
              <li
                key={at}
                id={`${id}-${at}`}
                role="option"
                aria-selected={at === active}
                onMouseMove={() => setActive(at)}
                onClick={() => onPick(hit)}
              >
                <HitRow hit={hit} />
              </li>
            ))}
          </ul>
          {query.isPending && <p className="search-note">Searching…</p>}
          {query.isError && (
            <div className="search-note">
              <Failed query={query} isInline />
            </div>
          )}
          {hits?.length === 0 && !query.isPlaceholderData && (
            <p className="search-note">Nothing matches.</p>
          )}
          <Notes notes={query.data?.notes ?? []} />
          <p className="search-help">
            <span>
              <kbd>↑</kbd> <kbd>↓</kbd> <kbd>Enter</kbd>{" "}
              {query.data?.has_more && limit < MOST_HITS && (
                <button className="link" onClick={() => setLimit(limit * 5)}>
                  Show more
                </button>
              )}{" "}
              <a className="link" href={href("catalog", { kind: /\bkind:(\w+)/.exec(text)?.[1] })}>
                Browse the catalog
              </a>
            </span>
            <span>
              Narrow with <code>kind:model</code> <code>tag:</code> <code>owner:</code>{" "}
              <code>in:</code> <code>is:unused</code>
            </span>
          </p>
        </div>
      )}
    </div>
  );
}
