import { useQuery } from "@tanstack/react-query";
import { CircleCheck, EyeOff } from "lucide-react";
import type { ReactElement } from "react";

import { source } from "../data/queries";
import type { Check, NodeDiagnostic } from "../data/types";
import { Badge, KindIcon } from "../parts/Badges";
import { Facet, FilterInput, passesFilter } from "../parts/Controls";
import { Excerpt, PageHead, Section } from "../parts/Sections";
import { Empty, WhenLoaded } from "../parts/States";
import { Name, Prose, sentence } from "../parts/Text";
import { traceHref, update, useRoute } from "../routing";
import { counted, number } from "../words";

function Entry({ found }: { found: NodeDiagnostic }): ReactElement {
  const [before = "", place, after] = found.excerpt ?? [];
  return (
    <>
      <div className="entry-head">
        <Badge word={found.severity} />
        <KindIcon kind={found.kind} />
        {found.kind === "test" ? (
          <Name text={found.label} />
        ) : (
          <a className="place" href={`${traceHref(found.id)}&tab=code`}>
            <Name text={found.label} />
          </a>
        )}
        <Badge word={found.status} />
        <span className="aside mono">{found.code}</span>
      </div>
      <p className="faint">
        <Prose text={sentence(found.message)} />
      </p>
      <Excerpt file={found.file} line={found.line}>
        {found.excerpt && (
          <>
            {before.trimStart()}
            <mark>{place}</mark>
            {after}
          </>
        )}
      </Excerpt>
    </>
  );
}

function Diagnostics({ check }: { check: Check }): ReactElement {
  const { filter, code } = useRoute().values;
  const { diagnostics, models, resolved, partial, opaque } = check;
  const matching = diagnostics.filter(
    (it) => (!code || it.code === code) && passesFilter(filter, it.label, it.message, it.file),
  );
  if (diagnostics.length + models === 0)
    return <Empty icon={EyeOff} title="The store has no models" />;
  if (diagnostics.length === 0)
    return (
      <Empty icon={CircleCheck} title="Everything is resolved">
        Each name in {counted(models, "model")} leads to a column.
      </Empty>
    );
  return (
    <>
      <div className="controls">
        <FilterInput
          label="Filter"
          value={filter ?? ""}
          onChange={(it) => update({ filter: it }, "replace")}
        />
        <Facet
          label="Code"
          value={code}
          values={diagnostics.map((it) => it.code)}
          onChange={(it) => update({ code: it })}
        />
        {matching.length === 0 && <span className="faint">Nothing matches.</span>}
        <span className="aside">
          {number(resolved)} resolved, {number(partial)} partial, {number(opaque)} opaque
        </span>
      </div>
      <Section
        title="Gaps in the lineage"
        items={matching.filter((it) => it.status !== "resolved")}
      >
        {(it) => <Entry found={it} />}
      </Section>
      <Section
        title="Warnings that leave no gap"
        items={matching.filter((it) => it.status === "resolved")}
      >
        {(it) => <Entry found={it} />}
      </Section>
    </>
  );
}

export function Unresolved(): ReactElement {
  const query = useQuery({ queryKey: ["check"], queryFn: source.check });
  return (
    <div className="page narrow">
      <PageHead title="Unresolved SQL">
        A partial or opaque model may read any column of its parents, so answers that depend on it
        say unknown.
      </PageHead>
      <WhenLoaded query={query}>{(check) => <Diagnostics check={check} />}</WhenLoaded>
    </div>
  );
}
