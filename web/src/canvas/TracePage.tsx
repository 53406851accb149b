import { useQuery } from "@tanstack/react-query";
import { ReactFlowProvider } from "@xyflow/react";
import { type ReactElement, useEffect, useMemo, useState } from "react";

import { source } from "../data/queries";
import { type Canvas as Trace, columnCalled } from "../data/types";
import { NodePanel } from "../panel/NodePanel";
import { usePanelKey } from "../panel/Panel";
import { SearchBox, traceOfHit } from "../parts/SearchBox";
import { PageHead } from "../parts/Sections";
import { WhenLoaded } from "../parts/States";
import { Prose } from "../parts/Text";
import { update, useRoute } from "../routing";
import { counted, number } from "../words";
import { Canvas } from "./Canvas";
import { EdgeTable } from "./EdgeTable";
import { Summary } from "./Summary";
import { Toolbar } from "./Toolbar";
import { requestOf, select, selectionOf } from "./view";

function Start(): ReactElement {
  const [text, setText] = useState("");
  return (
    <div className="page narrow">
      <PageHead title="Lineage">
        Choose a model, a column or a dashboard, to see where it comes from and what it feeds.
      </PageHead>
      <SearchBox
        text={text}
        onText={setText}
        showsAlways
        onPick={(hit) => (location.hash = traceOfHit(hit))}
      />
    </div>
  );
}

function Remarks({ trace }: { trace: Trace }): ReactElement | null {
  const { is_cut_short: isCutShort, notes } = trace;
  if (!trace.left_out && !isCutShort && notes.length === 0) return null;
  return (
    <div className={trace.left_out ? "remarks warn" : "remarks"} role="status">
      {trace.left_out > 0 && (
        <span>
          The nearest {number(trace.cards.length)} are drawn, which leaves out{" "}
          {counted(trace.left_out, "node")}.{" "}
          <button className="link" onClick={() => update({ view: "table" })}>
            See all in the table
          </button>
        </span>
      )}
      {isCutShort && (
        <span>
          There is more beyond this depth.{" "}
          <button className="link" onClick={() => update({ depth: "all" })}>
            Go all the way
          </button>
        </span>
      )}
      {notes.map((note) => (
        <span key={note}>
          <Prose text={note} />
        </span>
      ))}
    </div>
  );
}

function Tracing({ id }: { id: string }): ReactElement {
  const { column, depth, direction, follow, hide, view, node, field, from, fromField } =
    useRoute().values;
  const request = useMemo(
    () => requestOf(id, { column, depth, direction, follow }),
    [id, column, depth, direction, follow],
  );
  const selection = useMemo(
    () => selectionOf({ node, field, from, fromField }),
    [node, field, from, fromField],
  );
  const hiddenRoles = useMemo(() => hide?.split(",") ?? [], [hide]);
  const query = useQuery({ queryKey: ["canvas", request], queryFn: () => source.canvas(request) });
  const start = query.data?.cards[0];
  // A typed link may have a name in another case, which the rest of the page would not find.
  const spelled = start && column ? columnCalled(start, column)?.name : undefined;
  useEffect(() => {
    if (spelled && spelled !== column) update({ column: spelled }, "replace");
  }, [spelled, column]);
  usePanelKey(
    () => start && !selection && select({ place: { id: start.id, column: column ?? null } }),
  );
  return (
    <div className="filling">
      <Toolbar request={request} start={start} isTable={view === "table"} />
      <div className="split">
        <div className="filling">
          {view === "table" ? (
            <EdgeTable request={request} hiddenRoles={hiddenRoles} selection={selection} />
          ) : (
            <WhenLoaded query={query} doing="Tracing">
              {(trace) => (
                <ReactFlowProvider key={JSON.stringify(request)}>
                  <Remarks trace={trace} />
                  <Canvas
                    trace={trace}
                    request={request}
                    hiddenRoles={hiddenRoles}
                    selection={selection}
                  />
                </ReactFlowProvider>
              )}
            </WhenLoaded>
          )}
          {start && view !== "table" && <Summary request={request} start={start} />}
        </div>
        {selection && !query.isError && <NodePanel selection={selection} />}
      </div>
    </div>
  );
}

export function TracePage(): ReactElement {
  const { model } = useRoute().values;
  return model ? <Tracing id={model} /> : <Start />;
}
