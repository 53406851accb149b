import { useQuery } from "@tanstack/react-query";
import { Unlink } from "lucide-react";
import { type ReactElement, useMemo } from "react";

import { source } from "../data/queries";
import type { Edge, TraceRequest } from "../data/types";
import { FilterInput, passesFilter } from "../parts/Controls";
import { Empty, WhenLoaded } from "../parts/States";
import { type Heading, sorted, Table } from "../parts/Table";
import { PlaceLink } from "../parts/Text";
import { update, useRoute } from "../routing";
import { counted, fullName, spoken } from "../words";
import { Legend } from "./Legend";
import { isSelected, selectEdge, type Selection } from "./view";

const headingsOf = (titles: Map<string, string>): Heading<Edge>[] => [
  {
    name: "Steps",
    width: "72px",
    cell: (it) => it.distance,
    sortBy: (it) => it.distance,
  },
  {
    name: "From",
    width: "minmax(160px, 3fr)",
    cell: (it) => <PlaceLink place={it.from} label={titles.get(it.from.id)} />,
    sortBy: (it) => `${it.from.id} ${it.from.column}`,
  },
  {
    name: "To",
    width: "minmax(160px, 3fr)",
    cell: (it) => <PlaceLink place={it.to} label={titles.get(it.to.id)} />,
    sortBy: (it) => `${it.to.id} ${it.to.column}`,
  },
  {
    name: "Role",
    width: "170px",
    sortBy: (it) => it.role,
    cell: (it) => (
      <>
        <span className={`role ${it.role}`}>
          {it.uncertain && "perhaps "}
          {it.role}
        </span>{" "}
        <span className="faint">
          {spoken(it.subtype ?? "")}
          {it.condition && ` under ${it.condition}`}
        </span>
      </>
    ),
  },
  {
    name: "Expression",
    width: "minmax(140px, 3fr)",
    cell: (it) => (it.expression ? <span className="mono">{it.expression}</span> : it.reason),
  },
];

export function EdgeTable({
  request,
  hiddenRoles,
  selection,
}: {
  request: TraceRequest;
  hiddenRoles: string[];
  selection?: Selection;
}): ReactElement {
  const { filter, sort } = useRoute().values;
  const query = useQuery({ queryKey: ["walk", request], queryFn: () => source.walk(request) });
  const headings = useMemo(
    () => headingsOf(new Map(query.data?.nodes.map((it) => [it.id, fullName(it)]))),
    [query.data],
  );
  const rows = useMemo(() => {
    const passes = (it: Edge) =>
      !hiddenRoles.includes(it.role) &&
      passesFilter(
        filter,
        it.from.id,
        it.from.column,
        it.to.id,
        it.to.column,
        it.role,
        it.expression,
      );
    return sorted(query.data?.edges.filter(passes) ?? [], headings, sort ?? "Steps");
  }, [query.data, headings, hiddenRoles, filter, sort]);
  return (
    <WhenLoaded query={query} doing="Tracing">
      {({ edges }) => (
        <div className="page filling wide">
          <div className="controls">
            <FilterInput
              label="Filter edges"
              value={filter ?? ""}
              onChange={(it) => update({ filter: it }, "replace")}
            />
            <Legend edges={edges} hidden={hiddenRoles} />
            <span className="faint">{counted(rows.length, "edge")}</span>
          </div>
          {rows.length === 0 ? (
            <Empty icon={Unlink} title="No edges" />
          ) : (
            <Table
              label="Edges"
              headings={headings}
              rows={rows}
              sort={sort}
              onSort={(it) => update({ sort: it })}
              isChosen={(it) => isSelected(it, selection)}
              onChoose={selectEdge}
            />
          )}
        </div>
      )}
    </WhenLoaded>
  );
}
