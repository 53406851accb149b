// Under the canvas: the two ends of the whole trace, and the formula between them.
import { useQuery } from "@tanstack/react-query";
import type { ReactElement, ReactNode } from "react";

import { isLive, source, useNode, useOverview, useShown, useUsage } from "../data/queries";
import type { Reference, ShowColumn, TracedNode, TraceRequest, Walk } from "../data/types";
import { usesBehind } from "../panel/uses";
import { CONSUMERS, KindIcon } from "../parts/Badges";
import { Some } from "../parts/Sections";
import { WhenLoaded } from "../parts/States";
import { Name, PlaceLink } from "../parts/Text";
import { traceHref, update } from "../routing";
import { counted, isChartOrDashboard, isTable, number, placeName, title } from "../words";
import { grouped } from "./picture";

const DEEPEST_INDENT = 6;

const isRead = ({ kind }: { kind: string }) => isChartOrDashboard(kind) || CONSUMERS.includes(kind);

function Pane(props: { title: string; count?: number; children: ReactNode }): ReactElement {
  return (
    <section aria-label={props.title} tabIndex={0}>
      <h2>
        {props.title} {!!props.count && <span className="count">{number(props.count)}</span>}
      </h2>
      {props.children}
    </section>
  );
}

function Ends({ name, ends }: { name: string; ends: [TracedNode, string[]][] }): ReactElement {
  return (
    <Some name={name} items={ends}>
      {([node, columns]) => (
        <div className="end">
          <KindIcon kind={node.kind} />
          <span>
            <a className="place" href={traceHref(node.id)}>
              <Name text={title(node)} />
            </a>{" "}
            <span className="faint">{columns.join(", ")}</span>
          </span>
        </div>
      )}
    </Some>
  );
}

/** In a column's trace, a table that only gives a key is not where the values come from. */
function endsOf(
  { nodes, edges }: Walk,
  isOfColumn: boolean,
): Record<"sources" | "reached", [TracedNode, string[]][]> {
  const between = edges.filter((it) => it.from.id !== it.to.id);
  const values = between.filter(
    (it) => !isOfColumn || !["auxiliary", "mentioned"].includes(it.role),
  );
  const [giving, taking] = [grouped(values, (it) => it.from.id), grouped(values, (it) => it.to.id)];
  const using = grouped(between, (it) => it.to.id);
  const columns = (ends: Reference[]) => [...new Set(ends.flatMap((it) => it.column ?? []))];
  const others = nodes.filter((it) => it.distance > 0);
  const startsThere = nodes.some((it) => it.distance === 0 && isChartOrDashboard(it.kind));
  return {
    sources: others
      .filter((it) => giving.has(it.id) && !taking.has(it.id))
      .map((it) => [it, columns(giving.get(it.id)!.map((edge) => edge.from))]),
    reached: others
      .filter((it) => isRead(it) && using.has(it.id) && (!startsThere || it.kind === "dashboard"))
      .map((it) => [
        it,
        it.kind === "dashboard" ? columns(using.get(it.id)!.map((edge) => edge.to)) : [],
      ]),
  };
}

function People({ place }: { place: Reference }): ReactNode {
  return (
    <WhenLoaded query={useUsage(place)} isInline>
      {({ users, page }) => (
        <details className="people">
          <summary>
            {counted(page?.totals.users ?? users.length, "reader")} in the logs
            {users[0] && <span className="faint">, led by {users[0].user}</span>}
          </summary>
          <p className="faint name">{users.map((it) => it.user).join(", ")}</p>
        </details>
      )}
    </WhenLoaded>
  );
}

function Steps({ formula: { steps, result, column } }: { formula: ShowColumn }): ReactElement {
  const lines: { name: string; depth: number; at: number }[] = [];
  const waiting = result.steps.map((at) => ({ name: column, depth: 0, at })).reverse();
  for (let next, seen = new Set<number>(); (next = waiting.pop());) {
    const { at, depth } = next;
    if (seen.has(at)) continue;
    seen.add(at);
    lines.push(next);
    const inputs = steps[at]!.inputs.flatMap(({ name, steps }) =>
      steps.map((at) => ({ name, depth: depth + 1, at })),
    );
    waiting.push(...inputs.reverse());
  }
  return (
    <>
      {result.sources.map((it) => (
        <p key={placeName(it)}>
          It is a copy of <PlaceLink place={it} />.
        </p>
      ))}
      {lines.length + result.sources.length === 0 && (
        <p className="faint">No SQL that was read calculates it.</p>
      )}
      <Some name="formula" items={lines}>
        {({ name, depth, at }) => (
          <p className="step mono" style={{ marginLeft: Math.min(depth, DEEPEST_INDENT) * 10 }}>
            <a
              href={traceHref(steps[at]!.id)}
              title={[steps[at]!.file, steps[at]!.line].filter(Boolean).join(":")}
            >
              {name}
            </a>{" "}
            = {steps[at]!.expression}
          </p>
        )}
      </Some>
    </>
  );
}

function Formula({ place }: { place: Reference }): ReactNode {
  return (
    <WhenLoaded query={useShown(place)} isInline>
      {(formula) => <Steps formula={formula} />}
    </WhenLoaded>
  );
}

/** An export, or a BI tool's field, has only the last step. */
function LastStep({ place }: { place: Reference }): ReactNode {
  return (
    <WhenLoaded query={useNode(place.id)} isInline>
      {({ detail }) =>
        [...new Set(usesBehind(detail, place.column).map((it) => it.expression))].map((it) => (
          <p key={it} className="step mono">
            {it}
          </p>
        ))
      }
    </WhenLoaded>
  );
}

export function Summary({
  request,
  start,
}: {
  request: TraceRequest;
  start: { id: string; kind: string };
}): ReactElement {
  const place = { id: start.id, column: request.column ?? null };
  const follow = request.follow === "rows" ? "rows" : "indirect";
  const whole: TraceRequest = { id: start.id, column: request.column, direction: "both", follow };
  const query = useQuery({ queryKey: ["walk", whole], queryFn: () => source.walk(whole) });
  const { sources, reached } = endsOf(
    query.data ?? { nodes: [], edges: [] },
    place.column !== null,
  );
  const [isAsked, overview] = [isLive && isTable(start.kind), useOverview()];
  const mayDecideRows =
    place.column !== null &&
    follow !== "rows" &&
    query.data?.edges.some((it) => it.role === "auxiliary" && it.from.id === start.id);
  return (
    <div className="summary">
      <Pane title="Sources" count={sources.length}>
        <WhenLoaded query={query} isInline>
          {() =>
            sources.length ? (
              <Ends name="sources" ends={sources} />
            ) : (
              <p className="faint">The trace starts here.</p>
            )
          }
        </WhenLoaded>
      </Pane>
      {place.column !== null && (
        <Pane title="Formula">
          {isAsked ? <Formula place={place} /> : <LastStep place={place} />}
        </Pane>
      )}
      <Pane title="Dashboards and people">
        {isAsked && (
          <WhenLoaded query={overview} isInline>
            {({ logs }) =>
              logs ? (
                <People place={place} />
              ) : (
                <p className="faint">Its readers are unknown without audit logs.</p>
              )
            }
          </WhenLoaded>
        )}
        <WhenLoaded query={query} isInline>
          {() =>
            reached.length ? (
              <Ends name="reached" ends={reached} />
            ) : (
              <p className="faint">
                {isRead(start)
                  ? "The trace ends here."
                  : "Its values reach no dashboard or exposure that was ingested."}
              </p>
            )
          }
        </WhenLoaded>
        {mayDecideRows && (
          <p className="faint">
            It also decides rows.{" "}
            <button className="link" onClick={() => update({ follow: "rows" })}>
              Follow those too
            </button>
          </p>
        )}
      </Pane>
    </div>
  );
}
