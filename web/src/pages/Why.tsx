import { useQuery } from "@tanstack/react-query";
import { Crosshair, Zap } from "lucide-react";
import type { ReactElement, ReactNode } from "react";

import { declarationsOf } from "../bi";
import { ask, quoted } from "../data/live";
import { isLive } from "../data/queries";
import type { Reference, StaleWhy, StaleWindow } from "../data/types";
import { Facts, Panel, Part } from "../panel/Panel";
import { Badge, KindIcon } from "../parts/Badges";
import { Command } from "../parts/Copying";
import { Some } from "../parts/Sections";
import { WhenLoaded } from "../parts/States";
import { FileName, PlaceLink, PlaceName, Prose } from "../parts/Text";
import { href, traceHref } from "../routing";
import { day, fullName, isTable, shortName } from "../words";
import { Blockers } from "./Blockers";
import type { Row } from "./findings";

export const windowFlags = ({ days, as_of }: StaleWindow): (string | null | undefined)[] => [
  days && "--days",
  days,
  as_of && "--as-of",
  as_of,
];

function Listed<T>({
  title,
  items,
  children,
}: {
  title: string;
  items: T[];
  children: (item: T) => ReactNode;
}): ReactElement | null {
  return items.length ? (
    <Part title={title}>
      <Some name={title} items={items}>
        {children}
      </Some>
    </Part>
  ) : null;
}

/** From what is in doubt, upstream to the finding. */
function Doubt({ place, window }: { place: Reference; window: StaleWindow }): ReactNode {
  const parameters = { ...window, why: true, model: quoted(place.id), column: place.column };
  const query = useQuery({
    queryKey: ["why", parameters],
    queryFn: () => ask<StaleWhy>("stale", parameters),
  });
  return (
    <WhenLoaded query={query} isInline>
      {({ why: [{ blockers, path } = { blockers: [], path: [] }] }) => (
        <>
          <Blockers blockers={blockers} />
          <Listed title="How the doubt reaches it" items={path.length > 1 ? path : []}>
            {(step) => (
              <>
                <PlaceLink place={step} /> <span className="faint">{step.link}</span>
              </>
            )}
          </Listed>
        </>
      )}
    </WhenLoaded>
  );
}

export function Why({
  finding,
  window,
  onClose,
}: {
  finding: Row;
  window: StaleWindow;
  onClose: () => void;
}): ReactElement {
  const { id, state, last_read, ignored_read } = finding;
  const [place, kind] = [{ id, column: finding.column ?? null }, id.split(".")[0] ?? ""];
  const heading = (
    <>
      <KindIcon kind={kind} isColumn={place.column !== null} />
      <PlaceName place={place} label={fullName(finding)} />
    </>
  );
  return (
    <Panel heading={heading} onClose={onClose}>
      <div className="panel-body" tabIndex={0}>
        <p className="description">
          <Prose text={finding.reason} />
        </p>
        <Facts
          facts={[
            ["State", <Badge word={state} />],
            [
              "Last read",
              last_read && [day(last_read), finding.last_reader].filter(Boolean).join(" by "),
            ],
            [
              "Ignored read",
              ignored_read &&
                [day(ignored_read.last_read), ignored_read.user].filter(Boolean).join(" by "),
            ],
            ["Builds", finding.builds?.toLocaleString("en")],
            ["Build cost", finding.cost?.summary],
            ["Owner", finding.owner],
            ["Waits for", finding.waitsFor.join(", ")],
            ["File", finding.file && <FileName file={finding.file} line={finding.line} />],
          ]}
        />
        <div className="actions">
          <a className="button" href={traceHref(id, place.column)}>
            <Crosshair size={14} aria-hidden /> Trace it
          </a>
          {isLive && isTable(kind) && (
            <a className="button" href={href("impact", { model: id, column: place.column })}>
              <Zap size={14} aria-hidden /> Check the impact
            </a>
          )}
        </div>
        {isLive && state === "unknown" && isTable(kind) && <Doubt place={place} window={window} />}
        {state === "unused" && isTable(kind) && kind !== "source" && (
          <Command
            words={[
              "lineage",
              "remove",
              "-m",
              finding.label,
              place.column && "-c",
              place.column,
              ...windowFlags(window),
            ]}
          />
        )}
        <Listed title="It feeds only these, which go first" items={finding.feeds}>
          {(it) => <PlaceLink place={it} />}
        </Listed>
        <Listed title="Tests to remove with it" items={finding.tests}>
          {shortName}
        </Listed>
        <Listed title="Dead references to remove" items={finding.dead_references}>
          {(it) => (
            <>
              <PlaceLink place={{ id: it.id, column: null }} />{" "}
              <span className="mono faint">{it.expression}</span>
            </>
          )}
        </Listed>
        <Listed title="BI content to remove with it" items={declarationsOf(finding)}>
          {(it) => (
            <>
              <PlaceName place={{ id: it.id, column: it.field }} />{" "}
              <FileName file={it.file} line={it.line} />
            </>
          )}
        </Listed>
      </div>
    </Panel>
  );
}
