import { useQuery } from "@tanstack/react-query";
import { CircleCheck, CircleHelp, DatabaseZap, SearchX } from "lucide-react";
import { type ReactElement, useMemo } from "react";

import { FINDINGS_KEY } from "../bi";
import { isLive, source } from "../data/queries";
import { type Finding, Refusal, type Stale as Report, type StaleWindow } from "../data/types";
import { usePanelKey } from "../panel/Panel";
import { Badge, KindIcon } from "../parts/Badges";
import {
  type Choice,
  Facet,
  FilterInput,
  passesFilter,
  Segmented,
  Select,
} from "../parts/Controls";
import { Command, TakeButton } from "../parts/Copying";
import { PageHead } from "../parts/Sections";
import { Empty, WhenLoaded } from "../parts/States";
import { type Heading, sorted, Table } from "../parts/Table";
import { Notes, PlaceName, Prose, sentence } from "../parts/Text";
import { update, useRoute } from "../routing";
import { costOrder, counted, day, DAY_MS, fullName, number, placeName } from "../words";
import { Blockers } from "./Blockers";
import { byKind, type Row, rowsOf } from "./findings";
import { Why, windowFlags } from "./Why";

const WINDOWS = [7, 28, 90, 180, 365];
const STATES = { unused: "Unused", unknown: "Unknown", star_only: "Only through *" };
const nameOf = (it: Finding) => [fullName(it), it.column].filter(Boolean).join(".");
/** The reasons of unused things all start alike. */
function inBrief({ state, reason, feeds: [first, ...others], last_reader }: Finding): string {
  if (state !== "unused") return reason;
  if (!first) return last_reader ? `Last read by ${last_reader}` : "Nothing uses it";
  return `Feeds only ${placeName(first)}${others.length ? ` and ${others.length} more` : ""}`;
}

const isBuilt = (it: Finding) => !it.column && ["model", "snapshot", "seed"].includes(it.kind);

const HEADINGS: Heading<Row>[] = [
  {
    name: "Name",
    width: "minmax(220px, 6fr)",
    sortBy: nameOf,
    cell: (it) => (
      <span className="named" title={nameOf(it)}>
        <KindIcon kind={it.id.split(".")[0] ?? ""} isColumn={!!it.column} />
        <PlaceName place={{ id: it.id, column: it.column ?? null }} label={fullName(it)} />
      </span>
    ),
  },
  {
    name: "State",
    width: "76px",
    sortBy: (it) => it.state,
    cell: (it) => <Badge word={it.state} />,
  },
  {
    name: "Last read",
    width: "84px",
    sortBy: (it) => it.last_read ?? "",
    cell: (it) => (it.last_read ? day(it.last_read) : <span className="faint">not in logs</span>),
  },
  {
    name: "Build cost",
    width: "minmax(80px, 2fr)",
    isAmount: true,
    sortBy: (it) => costOrder(it.cost),
    cell: (it) =>
      it.cost ? (
        <span className="clipped" title={it.cost.summary}>
          {it.cost.summary}
        </span>
      ) : (
        isBuilt(it) && <span className="faint">unknown</span>
      ),
  },
  {
    name: "Owner",
    width: "minmax(130px, 3fr)",
    sortBy: (it) => it.owner ?? "",
    cell: (it) => (
      <>
        {it.owner}
        {it.waitsFor.length > 0 && (
          <div className="faint">
            <Badge word="waits" /> for {it.waitsFor.join(", ")}
          </div>
        )}
      </>
    ),
  },
  {
    name: "Why",
    width: "minmax(120px, 5fr)",
    sortBy: inBrief,
    cell: (it) => (
      <span className={it.state === "unused" ? "faint" : "faint clipped"}>
        <Prose text={inBrief(it)} />
      </span>
    ),
  },
];
const KINDS: Choice<string>[] = [
  ["", "Everything"],
  ["columns", "Columns"],
  ["models", "Models, seeds and sources"],
  [FINDINGS_KEY, "In BI tools"],
];

/** With the longest for which no day's logs are missing, since only that can show a table unused. */
function WindowChoice({ window }: { window: NonNullable<Report["window"]> }): ReactElement {
  const covered =
    (Date.parse(window.to) - Date.parse(window.missing_days.at(-1) ?? window.to)) / DAY_MS;
  const lengths = [...new Set([...WINDOWS, window.days, covered || window.days])].sort(
    (a, b) => a - b,
  );
  const choices = lengths.map((it): Choice<string> => [String(it), counted(it, "day")]);
  return (
    <>
      <Select
        label="Window"
        value={String(window.days)}
        choices={choices}
        onChange={(it) => update({ days: it })}
      />
      <input
        type="date"
        aria-label="Last day"
        title="The last day of the window"
        key={window.to}
        defaultValue={window.to}
        min={window.logs_since}
        max={day(window.newest_event)}
        onChange={({ target }) => target.validity.valid && update({ as_of: target.value })}
      />
    </>
  );
}

function Savings({ savings }: { savings: Report["savings"] }): ReactElement | null {
  const { cost, models, models_without_cost: missing } = savings;
  if (!cost) return null;
  return (
    <>
      {` Building the ${counted(models, "unused model")} cost ${cost.summary}`}
      {missing > 0 && `, leaving out ${number(missing)} of unknown cost`}.
    </>
  );
}

function Nothing({ state, others }: { state: string; others: number }): ReactElement {
  const { filter, owner, kind } = useRoute().values;
  if (filter || owner || kind) return <Empty icon={SearchX} title="Nothing matches" />;
  const titles: Record<string, string> = {
    unknown: "Nothing is in doubt",
    star_only: "Nothing is read only through SELECT *",
  };
  return (
    <Empty
      icon={others ? CircleHelp : CircleCheck}
      title={titles[state] ?? "Nothing is known to be unused"}
    >
      {others > 0 && (
        <button className="link" onClick={() => update({ state: "all" })}>
          See the {number(others)} others
        </button>
      )}
    </Empty>
  );
}

function Findings({ report, window }: { report: Report; window: StaleWindow }): ReactElement {
  const { filter, sort, owner, kind, state: typed, model, column } = useRoute().values;
  const state = typed === "all" || Object.hasOwn(STATES, typed ?? "") ? typed! : "unused";
  const all = useMemo(() => rowsOf(report), [report]);
  const owners = useMemo(() => [...new Set(all.map((it) => it.owner))], [all]);
  const matching = useMemo(() => {
    const isWanted = (it: Row) => (!kind || it.list === kind) && (!owner || it.owner === owner);
    // The columns of an unused model go with it, and are listed only when they are looked for.
    const isApart = (it: Row) => !it.goesWithModel || !!filter;
    return all.filter(
      (it) => isWanted(it) && isApart(it) && passesFilter(filter, nameOf(it), it.owner, it.file),
    );
  }, [all, kind, owner, filter]);
  const rows = useMemo(
    () =>
      sorted(
        matching.filter((it) => state === "all" || it.state === state),
        HEADINGS,
        sort,
      ),
    [matching, state, sort],
  );
  const count = (among: Row[], key: "state" | "list", value: string) =>
    among.filter((it) => it[key] === value).length;
  const states = Object.entries(STATES).map(([it, name]): Choice<string> => [
    it,
    `${name} ${number(count(matching, "state", it))}`,
  ]);
  const headings = useMemo(() => {
    const isEmpty: Record<string, boolean> = {
      Owner: !all.some((it) => it.owner),
      "Build cost": !all.some((it) => it.cost),
    };
    return HEADINGS.filter((it) => !isEmpty[it.name]);
  }, [all]);
  const isChosen = (it: Finding) => it.id === model && it.column === column;
  // A struct stands for its fields.
  const chosen =
    all.find(isChosen) ??
    all.find((it) => it.id === model && !!column?.startsWith(`${it.column}.`));
  usePanelKey();
  return (
    <div className="split">
      <div className="page filling wide">
        <div className="controls top">
          <PageHead title="Stale">
            What nobody needed
            {report.window &&
              ` in the ${counted(report.window.days, "day")} to ${report.window.to}`}
            .
            <Savings savings={report.savings} />
          </PageHead>
          <TakeButton
            name="Report"
            file="stale.md"
            isCopy
            text={() => source.staleAs("markdown", window)}
          />
          <TakeButton name="CSV" file="stale.csv" text={() => source.staleAs("csv", window)} />
        </div>
        <Blockers blockers={report.blockers} hasCounts />
        <Notes notes={report.notes} />
        <div className="controls">
          <FilterInput
            label="Filter by name"
            value={filter ?? ""}
            onChange={(it) => update({ filter: it }, "replace")}
          />
          <Segmented
            label="State"
            value={state}
            onChange={(it) => update({ state: it })}
            choices={[...states, ["all", "All"]]}
          />
          <Select
            label="Kind"
            value={kind ?? ""}
            choices={KINDS}
            onChange={(it) => update({ kind: it })}
          />
          <Facet
            label="Owner"
            value={owner}
            values={owners}
            onChange={(it) => update({ owner: it })}
          />
          {isLive && report.window && <WindowChoice window={report.window} />}
        </div>
        {rows.length > 0 ? (
          <>
            <Table
              label="Findings"
              headings={headings}
              rows={rows}
              sort={sort}
              onSort={(it) => update({ sort: it })}
              isChosen={isChosen}
              onChoose={(it) => update({ model: it.id, column: it.column })}
            />
            <div className="controls">
              <span className="faint" role="status">
                {byKind(
                  count(rows, "list", "columns"),
                  count(rows, "list", "models"),
                  count(rows, "list", FINDINGS_KEY),
                )}
                .{state === "unused" && !sort && " Each kind can be deleted in this order."}
              </span>
              {/* The command can be narrowed by owner, but not as the other filters narrow the list. */}
              {state === "unused" && (filter || kind) && (
                <span className="faint">Choose a row for the command that removes it.</span>
              )}
              {state === "unused" && !filter && !kind && (
                <Command
                  words={[
                    "lineage",
                    "remove",
                    "--stale",
                    owner && "--owner",
                    owner,
                    ...windowFlags(window),
                  ]}
                />
              )}
            </div>
          </>
        ) : (
          <Nothing state={state} others={matching.length} />
        )}
      </div>
      {chosen && (
        <Why
          finding={chosen}
          window={window}
          onClose={() => update({ model: null, column: null })}
        />
      )}
    </div>
  );
}

export function Stale(): ReactElement {
  const { days, as_of } = useRoute().values;
  const window = { days, as_of };
  const query = useQuery({
    queryKey: ["stale", window],
    queryFn: () => source.stale(window),
    structuralSharing: false,
  });
  const { error } = query;
  if (error instanceof Refusal && error.code === "missing-input" && !days && !as_of) {
    return (
      <div className="page narrow">
        <PageHead title="Stale">The models and columns that nobody needs.</PageHead>
        <Empty icon={DatabaseZap} title="It is not known what is unused">
          <p>
            <Prose text={sentence(error.message)} />
          </p>
          <p className="next-step">Without logs, this lists what nothing in the projects reads:</p>
          <Command words={["lineage", "stale", "--without-logs"]} />
        </Empty>
      </div>
    );
  }
  return (
    <>
      <WhenLoaded query={query} doing="Following every read upstream">
        {(report) => <Findings report={report} window={window} />}
      </WhenLoaded>
      {query.isError && (days || as_of) && (
        <button className="button way-back" onClick={() => update({ days: null, as_of: null })}>
          Go back to the usual window
        </button>
      )}
    </>
  );
}
