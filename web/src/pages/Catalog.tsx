import { useQuery } from "@tanstack/react-query";
import { SearchX } from "lucide-react";
import { type ReactElement, useMemo } from "react";

import { NEUTRAL_NOUNS } from "../bi";
import { source } from "../data/queries";
import type { Catalog as All, Listed } from "../data/types";
import { KindIcon, Marks } from "../parts/Badges";
import { Facet, FilterInput, passesFilter } from "../parts/Controls";
import { PageHead } from "../parts/Sections";
import { Empty, WhenLoaded } from "../parts/States";
import { type Heading, sorted, Table } from "../parts/Table";
import { Name } from "../parts/Text";
import { href, update, useRoute } from "../routing";
import { bytes, costOrder, fullName, isTable, number, spoken } from "../words";

/** For each, the values under which a node is found. It is in every folder above its own too. */
const FACETS: Record<string, (node: Listed) => (string | null)[]> = {
  Project: (it) => [it.project],
  Folder: ({ folder }) => folder.split("/").map((_, at, all) => all.slice(0, at + 1).join("/")),
  Kind: (it) => [it.kind],
  Owner: (it) => [it.owner],
  Tag: (it) => it.tags,
};

const pageOf = (node: Listed) => href("model", { model: node.id });

const HEADINGS: Heading<Listed>[] = [
  {
    name: "Name",
    width: "minmax(220px, 5fr)",
    sortBy: fullName,
    cell: (it) => (
      <span className="named">
        <KindIcon kind={it.kind} />
        <a className="place" href={pageOf(it)} tabIndex={-1}>
          <Name text={fullName(it)} />
        </a>
        <Marks of={it} />
      </span>
    ),
  },
  { name: "Kind", width: "minmax(80px, 2fr)", sortBy: (it) => it.noun, cell: (it) => it.noun },
  { name: "Owner", width: "minmax(80px, 2fr)", sortBy: (it) => it.owner, cell: (it) => it.owner },
  {
    name: "Columns",
    width: "70px",
    isAmount: true,
    sortBy: (it) => it.columns,
    cell: (it) => it.columns || "",
  },
  {
    name: "Reads",
    width: "70px",
    isAmount: true,
    sortBy: (it) => it.reads,
    cell: (it) => isTable(it.kind) && number(it.reads),
  },
  {
    name: "Size",
    width: "72px",
    isAmount: true,
    sortBy: (it) => it.bytes,
    cell: (it) => it.bytes !== null && bytes(it.bytes),
  },
  {
    name: "Build cost",
    width: "minmax(90px, 3fr)",
    isAmount: true,
    sortBy: (it) => costOrder(it.cost),
    cell: (it) => it.cost?.summary,
  },
  {
    name: "Description",
    width: "minmax(120px, 4fr)",
    cell: (it) => (
      <span className="faint clipped" title={it.description ?? undefined}>
        {it.description}
      </span>
    ),
  },
];

function Nodes({ catalog: { nodes, has_logs: hasLogs } }: { catalog: All }): ReactElement {
  const { values } = useRoute();
  // A figure that nothing is known of would read as a column of zeros or blanks.
  const headings = useMemo(
    () =>
      HEADINGS.filter(({ name, sortBy }) =>
        name === "Reads" ? hasLogs : !sortBy || nodes.some((it) => sortBy(it) != null),
      ),
    [nodes, hasLogs],
  );
  const sort = values.sort ?? (hasLogs ? "-Reads" : "Name");
  const { rows, choices } = useMemo(() => {
    const named = nodes.filter((it) =>
      passesFilter(values.filter, it.label, it.name, it.description),
    );
    const passing = (except?: string) =>
      Object.entries(FACETS).reduce((left, [name, of]) => {
        const wanted = name === except ? undefined : values[name.toLowerCase()];
        return wanted ? left.filter((it) => of(it).includes(wanted)) : left;
      }, named);
    const choices = Object.entries(FACETS).map(
      ([name, of]) => [name, passing(name).flatMap(of)] as const,
    );
    return { rows: sorted(passing(), headings, sort), choices };
  }, [nodes, headings, values, sort]);
  return (
    <>
      <div className="controls">
        <FilterInput
          label="Filter by name"
          value={values.filter ?? ""}
          onChange={(it) => update({ filter: it }, "replace")}
        />
        {choices.map(([label, all]) => (
          <Facet
            key={label}
            label={label}
            value={values[label.toLowerCase()]}
            values={all}
            name={label === "Kind" ? (it) => NEUTRAL_NOUNS[it] ?? spoken(it) : undefined}
            onChange={(it) => update({ [label.toLowerCase()]: it })}
          />
        ))}
        <span className="aside" role="status">
          {number(rows.length)} of {number(nodes.length)}
        </span>
      </div>
      {rows.length > 0 ? (
        <Table
          label="Catalog"
          headings={headings}
          rows={rows}
          sort={sort}
          onSort={(it) => update({ sort: it ?? (hasLogs && sort === "Reads" ? "-Reads" : null) })}
          onChoose={(it) => (location.hash = pageOf(it))}
        />
      ) : (
        <Empty icon={SearchX} title="Nothing matches" />
      )}
    </>
  );
}

export function Catalog(): ReactElement {
  const query = useQuery({
    queryKey: ["catalog"],
    queryFn: source.catalog,
    structuralSharing: false,
  });
  return (
    <div className="page filling wide">
      <PageHead title="Catalog">Every model, source and dashboard that was ingested.</PageHead>
      <WhenLoaded query={query}>{(catalog) => <Nodes catalog={catalog} />}</WhenLoaded>
    </div>
  );
}
