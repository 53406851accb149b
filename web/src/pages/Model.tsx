import { Crosshair, SearchX, Zap } from "lucide-react";
import { Fragment, type ReactElement } from "react";

import { isLive, useNode, useOverview } from "../data/queries";
import { type CardColumn, type Entry, ofColumn } from "../data/types";
import { Facts } from "../panel/Panel";
import { Badge, InheritedTags, KindIcon, Marks, Tags } from "../parts/Badges";
import { FilterInput, passesFilter } from "../parts/Controls";
import { Empty, WhenLoaded } from "../parts/States";
import { type Heading, sorted, Table } from "../parts/Table";
import { FileName, Name, Notes, Prose, sentence } from "../parts/Text";
import { href, traceHref, update, useRoute } from "../routing";
import { counted, day, isTable, number, partNoun, shortName, title } from "../words";

const MOST_NEIGHBOURS = 4;

function Neighbours({
  ids,
  of,
  way,
}: {
  ids: string[];
  of: string;
  way: "up" | "down";
}): ReactElement {
  const all = href("trace", { model: of, direction: way, depth: "1", view: "table" });
  return (
    <span>
      {ids.slice(0, MOST_NEIGHBOURS).map((id, at) => (
        <Fragment key={id}>
          {at > 0 && ", "}
          <a href={href("model", { model: id })}>{shortName(id)}</a>
        </Fragment>
      ))}
      {ids.length > MOST_NEIGHBOURS && (
        <>
          {" and "}
          <a href={all}>{number(ids.length - MOST_NEIGHBOURS)} more</a>
        </>
      )}
    </span>
  );
}

/** Why it is in use, or a link to why it may not be. */
function Use({
  id,
  column,
  state,
  kept,
}: {
  id: string;
  column?: string;
  state: string | null;
  kept?: string | null;
}): ReactElement {
  return (
    <span className="faint">
      {kept && <Prose text={kept} />}
      {state && !kept && (
        <a href={href("stale", { model: id, column, state: "all" })}>Why is it {state}?</a>
      )}
    </span>
  );
}

function headingsOf({ card, detail }: Entry, hasLogs: boolean): Heading<CardColumn>[] {
  const own: Heading<CardColumn>[] = [
    {
      name: "Name",
      width: "minmax(180px, 3fr)",
      sortBy: (it) => it.name,
      cell: (it) => (
        <span className="named">
          <Name text={it.name} />
          <Tags tags={it.tags} />
          <InheritedTags tags={it.inherited} />
          <Marks of={it} />
        </span>
      ),
    },
    {
      name: "Type",
      width: "minmax(110px, 1.5fr)",
      sortBy: (it) => it.type,
      cell: (it) => (
        <span className="mono faint" title={it.type ?? undefined}>
          {it.type?.toLowerCase()}
        </span>
      ),
    },
    {
      name: "Description",
      width: "minmax(160px, 4fr)",
      cell: (it) => ofColumn(detail.descriptions, it.name),
    },
  ];
  const reads: Heading<CardColumn> = {
    name: "Reads",
    width: "64px",
    isAmount: true,
    sortBy: (it) => it.reads,
    cell: (it) => number(it.reads),
  };
  const use: Heading<CardColumn> = {
    name: "Use",
    width: "minmax(200px, 5fr)",
    sortBy: (it) => it.state,
    cell: (it) => (
      <Use
        id={card.id}
        column={it.name}
        state={it.state}
        kept={ofColumn(detail.column_kept, it.name)}
      />
    ),
  };
  return [...own, ...(hasLogs && isTable(card.kind) ? [reads] : []), ...(hasLogs ? [use] : [])];
}

function Page({ entry, hasLogs }: { entry: Entry; hasLogs: boolean }): ReactElement {
  const [{ card, detail }, { filter, sort, column }] = [entry, useRoute().values];
  const [headings, noun] = [headingsOf(entry, hasLogs), partNoun(card.kind)];
  const parents = detail.parents.map((it) => it.id);
  const matching = card.columns.filter((it) =>
    passesFilter(filter, it.name, ofColumn(detail.descriptions, it.name)),
  );
  const reads = detail.usage
    ? `${number(detail.usage.reads)} by ${counted(detail.usage.users, "user")}, last on ${day(detail.usage.last_read ?? "")}`
    : hasLogs
      ? "None in the window"
      : "Unknown: the store has no audit logs";
  return (
    <div className="page filling wide">
      <header className="page-head">
        <div className="controls">
          <KindIcon kind={card.kind} />
          <h1>
            <Name text={title(card)} />
          </h1>
          <Badge word={card.status} />
          <Marks of={card} />
          <a className="button aside" href={traceHref(card.id)}>
            <Crosshair size={14} aria-hidden /> Trace it
          </a>
          {isLive && isTable(card.kind) && (
            <a className="button" href={href("impact", { model: card.id })}>
              <Zap size={14} aria-hidden /> Check the impact
            </a>
          )}
        </div>
        <p className="faint model-description" tabIndex={0}>
          {detail.description ?? "It has no description."}
        </p>
      </header>
      <Notes
        notes={
          detail.unknown_reason
            ? [`It may use any column of its parents. ${sentence(detail.unknown_reason)}`]
            : []
        }
      />
      <Facts
        facts={[
          [
            "Kind",
            [card.noun, card.materialized !== card.kind && card.materialized]
              .filter(Boolean)
              .join(", "),
          ],
          [
            "Owner",
            card.owner && <a href={href("catalog", { owner: card.owner })}>{card.owner}</a>,
          ],
          ["Table", detail.relation && <span className="mono name">{detail.relation}</span>],
          ["Package", detail.package !== detail.project && detail.package],
          ["File", detail.file && <FileName file={detail.file} />],
          ["Tags", card.tags.length > 0 && <Tags tags={card.tags} />],
          ["Parents", parents.length > 0 && <Neighbours ids={parents} of={card.id} way="up" />],
          [
            "Children",
            detail.children.length > 0 && (
              <Neighbours ids={detail.children} of={card.id} way="down" />
            ),
          ],
          ["Reads", isTable(card.kind) && reads],
          [
            "Use",
            (card.state || detail.kept) && (
              <Use id={card.id} state={card.state} kept={detail.kept} />
            ),
          ],
        ]}
      />
      {(card.columns.length > 0 || isTable(card.kind)) && (
        <>
          <div className="controls">
            <FilterInput
              label={`Filter ${noun}s`}
              value={filter ?? ""}
              onChange={(it) => update({ filter: it }, "replace")}
            />
            <span className="faint">{counted(matching.length, noun)}. Choose one to trace it.</span>
          </div>
          {matching.length > 0 ? (
            <Table
              label="Columns"
              headings={headings}
              rows={sorted(matching, headings, sort)}
              sort={sort}
              onSort={(it) => update({ sort: it })}
              isChosen={(it) => it.name === column}
              onChoose={(it) => (location.hash = traceHref(card.id, it.name))}
            />
          ) : (
            <Empty
              icon={SearchX}
              title={filter ? "Nothing matches" : `None of its ${noun}s is known`}
            />
          )}
        </>
      )}
    </div>
  );
}

export function Model(): ReactElement {
  const { model } = useRoute().values;
  const [node, overview] = [useNode(model), useOverview()];
  if (!model)
    return (
      <Empty icon={SearchX} title="No model is chosen">
        <a href={href("catalog")}>Browse the catalog</a>
      </Empty>
    );
  return (
    <WhenLoaded query={node}>
      {(entry) => (
        <WhenLoaded query={overview}>
          {({ logs }) => <Page entry={entry} hasLogs={logs !== null} />}
        </WhenLoaded>
      )}
    </WhenLoaded>
  );
}
