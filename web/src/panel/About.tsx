import { Crosshair, TableProperties, Zap } from "lucide-react";
import type { ReactElement } from "react";

import { select, traceFrom } from "../canvas/view";
import { isLive } from "../data/queries";
import { type Entry, type Reference, ofColumn } from "../data/types";
import { Badge, InheritedTags, Tags } from "../parts/Badges";
import { Some } from "../parts/Sections";
import { FileName, Name, Notes, PlaceName, Prose, sentence } from "../parts/Text";
import { href, traceHref, useRoute } from "../routing";
import { isTable } from "../words";
import { Facts, Part } from "./Panel";
import { Usage } from "./Usage";
import { usesBehind } from "./uses";

const FIRST_SOURCES = 8;

/** Whatever is not among a node's columns is a key inside one, or is not there at all. */
function AboutKey({ entry, place }: { entry: Entry; place: Reference }): ReactElement {
  const holder = entry.card.columns.findLast((it) => place.column?.startsWith(`${it.name}.`));
  return (
    <div className="panel-body" tabIndex={0}>
      <p className="faint">
        <Prose
          text={holder ? `It is a key inside \`${holder.name}\`.` : "The node has no such column."}
        />
      </p>
      {holder && isLive && <Usage entry={entry} place={place} />}
    </div>
  );
}

export function About({ entry, place }: { entry: Entry; place: Reference }): ReactElement {
  const [{ card, detail }, { values }] = [entry, useRoute()];
  const column = card.columns.find((it) => it.name === place.column);
  if (place.column !== null && !column) return <AboutKey entry={entry} place={place} />;
  const { state, broken, tags, inherited } = column ?? card;
  const kept = column ? ofColumn(detail.column_kept, column.name) : detail.kept;
  const description = column ? ofColumn(detail.descriptions, column.name) : detail.description;
  const isTraced = values.model === place.id && (values.column ?? null) === place.column;
  const sources: { from: Reference; role: string }[] = column
    ? usesBehind(detail, column.name)
    : detail.parents.map(({ id, role }) => ({ from: { id, column: null }, role }));
  const subject = { model: place.id, column: place.column };
  return (
    <div className="panel-body" tabIndex={0}>
      <p className={description ? "description" : "faint"}>
        {description ?? "It has no description."}
      </p>
      <Notes
        notes={
          detail.unknown_reason
            ? [`It may use any column of its parents. ${sentence(detail.unknown_reason)}`]
            : []
        }
      />
      <Facts
        facts={[
          ["Type", column?.type && <span className="mono">{column.type}</span>],
          [
            "Kind",
            !column &&
              [card.noun, card.materialized !== card.kind && card.materialized]
                .filter(Boolean)
                .join(", "),
          ],
          ["Owner", card.owner],
          ["Tags", tags.length > 0 && <Tags tags={tags} />],
          [
            "Inherits",
            inherited.length > 0 &&
              inherited.map((it) => (
                <span className="inherits" key={it.tag}>
                  <InheritedTags tags={[it]} /> {it.form !== "plain" && `${it.form}, `}from{" "}
                  <a href={traceHref(it.origin.id, it.origin.column)}>
                    <PlaceName place={it.origin} />
                  </a>
                </span>
              )),
          ],
          [
            "State",
            state && (
              <>
                <Badge word={state} />{" "}
                <a href={href("stale", { ...subject, state: "all" })}>Why?</a>
              </>
            ),
          ],
          ["In use", kept && <Prose text={kept} />],
          [
            "BI tool",
            broken && (
              <>
                <Badge word="broken" /> <a href={href("broken", { filter: place.id })}>Why?</a>
              </>
            ),
          ],
          [
            "Table",
            detail.relation && (
              <span className="mono">
                <Name text={detail.relation} />
              </span>
            ),
          ],
          ["Package", detail.package !== detail.project && detail.package],
          ["File", detail.file && <FileName file={detail.file} />],
        ]}
      />
      <div className="actions">
        {!isTraced && (
          <button className="button" onClick={() => traceFrom(place)}>
            <Crosshair size={14} aria-hidden /> Trace from here
          </button>
        )}
        <a className="button" href={href("model", subject)}>
          <TableProperties size={14} aria-hidden /> Open its page
        </a>
        {isLive && isTable(card.kind) && (
          <a className="button" href={href("impact", subject)}>
            <Zap size={14} aria-hidden /> Check the impact
          </a>
        )}
      </div>
      {isTable(card.kind) && <Usage entry={entry} place={place} />}
      {sources.length > 0 && (
        <Part title="Comes from">
          <Some name="sources of the selection" items={sources} first={FIRST_SOURCES}>
            {({ from, role }) => (
              <button
                className="panel-row"
                title="Show it in the code"
                onClick={() => select({ place, from })}
              >
                <PlaceName place={from} />
                <span className={`role ${role}`}>{role}</span>
              </button>
            )}
          </Some>
        </Part>
      )}
    </div>
  );
}
