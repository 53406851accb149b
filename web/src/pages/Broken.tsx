import { useQuery } from "@tanstack/react-query";
import { CircleCheck, EyeOff } from "lucide-react";
import type { ReactElement, ReactNode } from "react";

import { source, useOverview } from "../data/queries";
import type { Fault as Breakage } from "../data/types";
import { Badge, KindIcon } from "../parts/Badges";
import { FilterInput, passesFilter } from "../parts/Controls";
import { PageHead, Section } from "../parts/Sections";
import { Empty, WhenLoaded } from "../parts/States";
import { FileName, PlaceLink, Prose } from "../parts/Text";
import { href, update, useRoute } from "../routing";
import { spoken } from "../words";

const NEXT_STEPS: Record<string, string> = {
  "missing-column": "Point it at another column, put the column back in the model, or remove it.",
  "missing-table": "Point it at another table, or remove it.",
  "missing-field": "Choose another field, or define this one again.",
  "missing-view": "Choose another dataset, or define this one again and include it.",
  "missing-explore": "Choose another explore, or define this one again.",
  circular: "Remove one of the references in the circle.",
  "broken-reference": "Mend what it uses, which is listed above. This then works again.",
  "undescribed-table": "Ingest the project that builds the table, or map its name in lineage.toml.",
  "unlisted-column": "Ingest a catalog that lists the table's columns.",
  "unread-sql": "Check it by hand before you change a table that it may read.",
  "missing-input": "Ingest the file, project or export that has it.",
};

function Entry({ breakage, word }: { breakage: Breakage; word: string }): ReactElement {
  const { id, kind, name, file, line, suggestion, cause } = breakage;
  return (
    <>
      <div className="entry-head">
        <Badge word={word} />
        <KindIcon kind={id.split(".")[0] ?? ""} />
        <PlaceLink place={{ id, column: null }} />
        {["field", "join", "tile"].includes(kind) && (
          <>
            <span className="faint">{spoken(kind)}</span>
            <strong className="name">{name}</strong>
          </>
        )}
        <a
          className="aside"
          href={href("trace", {
            model: id,
            node: id,
            field: kind === "tile" ? name : null,
            tab: "code",
            file,
            line: String(line),
          })}
        >
          <FileName file={file} line={line} />
        </a>
      </div>
      <p className="faint">
        <Prose text={breakage.reason} />
      </p>
      <p className="next-step">
        <Prose
          text={
            suggestion
              ? `Change it to \`${suggestion}\`, if that is what was meant.`
              : (NEXT_STEPS[cause] ?? "Check it by hand.")
          }
        />
      </p>
    </>
  );
}

function Faults(): ReactNode {
  const { filter } = useRoute().values;
  const query = useQuery({ queryKey: ["broken"], queryFn: source.broken });
  const matching = (breakages: Breakage[]) =>
    breakages.filter((it) => passesFilter(filter, it.id, it.name, it.reason, it.file));
  return (
    <WhenLoaded query={query}>
      {({ broken, unknown }) =>
        broken.length + unknown.length === 0 ? (
          <Empty icon={CircleCheck} title="Nothing is broken">
            Every field leads to a column.
          </Empty>
        ) : (
          <>
            <div className="controls">
              <FilterInput
                label="Filter"
                value={filter ?? ""}
                onChange={(it) => update({ filter: it }, "replace")}
              />
              {matching([...broken, ...unknown]).length === 0 && (
                <span className="faint">Nothing matches.</span>
              )}
            </div>
            <Section title="Broken" items={matching(broken)}>
              {(it) => <Entry breakage={it} word="broken" />}
            </Section>
            <Section title="Cannot be checked" items={matching(unknown)}>
              {(it) => <Entry breakage={it} word="unknown" />}
            </Section>
          </>
        )
      }
    </WhenLoaded>
  );
}

export function Broken(): ReactElement {
  return (
    <div className="page narrow">
      <PageHead title="Broken in BI tools">
        Fields, joins and tiles that are broken. Causes come before what they break.
      </PageHead>
      <WhenLoaded query={useOverview()}>
        {({ broken }) =>
          broken === null ? (
            <Empty icon={EyeOff} title="Nothing was checked">
              <Prose text="The store has no BI content. Add some with `lineage ingest PATH`." />
            </Empty>
          ) : (
            <Faults />
          )
        }
      </WhenLoaded>
    </div>
  );
}
