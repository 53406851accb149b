import { ArrowRight, FileX } from "lucide-react";
import { type ReactElement, useState } from "react";

import { ROLES } from "../canvas/roles";
import { grouped } from "../canvas/picture";
import type { Selection } from "../canvas/view";
import { type Code, type Entry, type Use } from "../data/types";
import { CodeView } from "../parts/CodeView";
import { Select } from "../parts/Controls";
import { Excerpt, Some } from "../parts/Sections";
import { Empty } from "../parts/States";
import { FileName, PlaceLink, Prose, sentence } from "../parts/Text";
import { useRoute } from "../routing";
import { isBi, spoken } from "../words";
import { usesBehind } from "./uses";

/** Where a line of the file starts and ends in the code, in bytes, if it is there. */
function spanOfLine({ text, first_line: first }: Code, line: number): number[] | undefined {
  const [lines, size] = [text.split("\n"), (it: string) => new TextEncoder().encode(it).length];
  const own = lines[line - first];
  if (own === undefined) return undefined;
  const end = size(lines.slice(0, line - first + 1).join("\n"));
  return [end - size(own.trimStart()), end];
}

/** It opens on the part that has the line of the link, or else the first of the uses. */
function Listing({
  entry: { card, detail },
  codes,
  uses,
}: {
  entry: Entry;
  codes: Code[];
  uses: Use[];
}): ReactElement {
  const { file, line } = useRoute().values;
  const lines = codes.map((it) =>
    line && it.file === file ? spanOfLine(it, Number(line)) : undefined,
  );
  const partOf = (use?: Use) => (use?.in_more_code ?? -1) + 1;
  const [chosen, setChosen] = useState<number>();
  const at =
    chosen ?? (lines.some(Boolean) ? lines.findIndex(Boolean) : partOf(uses.find((it) => it.span)));
  const spans = [lines[at], ...uses.map((it) => partOf(it) === at && it.span)].flatMap((it) =>
    it ? [it] : [],
  );
  return (
    <>
      <CodeView code={codes[at]!} spans={spans} isSql={!isBi(card.kind)} />
      <footer>
        {codes.length > 1 ? (
          <Select
            label="File"
            value={String(at)}
            choices={codes.map((it, at) => [String(at), `${it.file}:${it.first_line}`])}
            onChange={(it) => setChosen(Number(it))}
          />
        ) : (
          <FileName file={codes[at]!.file ?? detail.file} />
        )}
        {!isBi(card.kind) && <span className="faint">as compiled</span>}
      </footer>
    </>
  );
}

/** What only a BI tool reads is not shown as a file, and its formulas are listed instead. */
function Formulas({ entry: { detail }, uses }: { entry: Entry; uses: Use[] }): ReactElement {
  const { file, line } = useRoute().values;
  const all = [...grouped(uses.length ? uses : detail.uses, (it) => it.to ?? "")];
  return (
    <div className="panel-body" tabIndex={0}>
      <p className="faint">
        It is defined in <FileName file={file ?? detail.file} line={Number(line)} />.
      </p>
      <Some name="formulas" items={all}>
        {([name, own]) => (
          <Excerpt file={name || "Its rows"} line={null}>
            {[...new Set(own.map((it) => it.expression))].join("\n")}
          </Excerpt>
        )}
      </Some>
    </div>
  );
}

export function CodeTab({
  entry,
  selection: { place, from },
}: {
  entry: Entry;
  selection: Selection;
}): ReactElement {
  const { card, detail } = entry;
  const uses = usesBehind(detail, place.column, from);
  const roles = Object.keys(ROLES).filter((role) => uses.some((it) => it.role === role));
  const subtypes = (role: string) =>
    [
      ...new Set(
        uses.flatMap((it) => (it.role === role && it.subtype ? [spoken(it.subtype)] : [])),
      ),
    ].join(", ");
  const conditions = [...new Set(uses.flatMap((it) => it.condition ?? []))];
  return (
    <>
      {from && (
        <div className="edge-summary">
          <p>
            <PlaceLink place={from} /> <ArrowRight size={13} role="img" aria-label="to" />{" "}
            <PlaceLink place={place} />
          </p>
          {roles.map((role) => (
            <p key={role} className="faint">
              <span className={`role ${role}`}>{role}</span>{" "}
              {subtypes(role) && `(${subtypes(role)}) `}
              {ROLES[role]?.meaning}.
            </p>
          ))}
          {conditions.map((condition) => (
            <p key={condition} className="faint">
              It is used under <code>{condition}</code>.
            </p>
          ))}
          {uses.length === 0 && (
            <p className="faint">
              <Prose
                text={sentence(
                  detail.unknown_reason ?? "it depends on the table, and names none of its columns",
                )}
              />
            </p>
          )}
          {uses[0] && !uses[0].span && <p className="mono">{uses[0].expression}</p>}
        </div>
      )}
      {detail.code ? (
        <Listing entry={entry} codes={[detail.code, ...detail.more_code]} uses={uses} />
      ) : isBi(card.kind) ? (
        <Formulas entry={entry} uses={uses} />
      ) : (
        <Empty icon={FileX} title="No code">
          This {card.noun} has none that lineage reads.
        </Empty>
      )}
    </>
  );
}
