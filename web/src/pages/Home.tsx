import { CircleAlert } from "lucide-react";
import type { ReactElement, ReactNode } from "react";

import { useOverview, useStatus } from "../data/queries";
import type { Logs, Overview, Status } from "../data/types";
import { KindIcon } from "../parts/Badges";
import { Bars } from "../parts/Chart";
import { SearchBox, traceOfHit } from "../parts/SearchBox";
import { WhenLoaded } from "../parts/States";
import { Name, Prose, sentence } from "../parts/Text";
import { href, update, useRoute } from "../routing";
import { compact, counted, moment, number } from "../words";
import { byKind } from "./findings";

const NO_LOGS = "Add audit logs with `lineage ingest PATH`.";

function Tile(props: {
  title: string;
  figure: string;
  link?: string;
  tone?: string;
  children: ReactNode;
}): ReactElement {
  const content = (
    <>
      <h2>{props.title}</h2>
      <strong className={props.tone}>{props.figure}</strong>
      <div className="faint">{props.children}</div>
    </>
  );
  return props.link ? (
    <a className="tile" href={props.link}>
      {content}
    </a>
  ) : (
    <div className="tile">{content}</div>
  );
}

function Coverage({ logs: { window, total } }: { logs: Logs }): ReactElement {
  const missing = window.missing_days.length;
  return (
    <Tile
      title="Logs in the window"
      figure={
        missing ? `${window.days - missing} of ${window.days} days` : counted(window.days, "day")
      }
      tone={missing ? "warn" : undefined}
    >
      {compact(total.reads)} reads by {counted(total.users, "user")}. The logs run from{" "}
      <time>{window.logs_since}</time> to <time>{window.to}</time>
    </Tile>
  );
}

function Unused({ logs }: { logs: Logs }): ReactElement {
  const {
    unused_columns: columns,
    unused_models: models,
    unused_in_bi: inBi,
    unknown_columns: unknown,
  } = logs;
  const all = columns + models + inBi;
  return (
    <Tile
      title="Stale"
      figure={all || !unknown ? `${number(all)} unused` : "Unknown"}
      link={href("stale")}
      tone={all ? "warn" : undefined}
    >
      {all > 0 && `${byKind(columns, models, inBi)}. `}
      {unknown > 0 && `The use of ${counted(unknown, "column")} is unknown.`}
      {all + unknown === 0 && "Every column is in use."}
    </Tile>
  );
}

function Counts({ overview: { models, kinds, snapshot } }: { overview: Overview }): ReactElement {
  const others = ["source", "dashboard", "exposure"].filter((it) => kinds[it]);
  return (
    <>
      <a href={href("catalog", { kind: "model" })}>{counted(models, "model")}</a>
      {others.map((kind) => (
        <a key={kind} href={href("catalog", { kind })}>
          {counted(kinds[kind]!, kind)}
        </a>
      ))}
      <a href={href("catalog", { sort: "-Columns" })}>{counted(snapshot.columns, "column")}</a>
    </>
  );
}

function Tiles({ overview }: { overview: Overview }): ReactElement {
  const { models, resolved, partial, opaque, logs, broken, unchecked } = overview;
  return (
    <div className="tiles">
      <Tile
        title="Resolved"
        figure={models ? `${Math.floor((1000 * resolved) / models) / 10}%` : "No models"}
        link={href("unresolved")}
      >
        {number(resolved)} of {counted(models, "model")}
        {partial > 0 && `, ${number(partial)} partial`}
        {opaque > 0 && `, ${number(opaque)} opaque`}
      </Tile>
      {logs ? (
        <Coverage logs={logs} />
      ) : (
        <Tile title="Logs" figure="None">
          <Prose text={NO_LOGS} />
        </Tile>
      )}
      {logs ? (
        <Unused logs={logs} />
      ) : (
        <Tile title="Stale" figure="Unknown">
          It takes logs to say what is unused.
        </Tile>
      )}
      {broken === null ? (
        <Tile title="Broken in BI tools" figure="Not checked">
          The store has no BI content.
        </Tile>
      ) : (
        <Tile
          title="Broken in BI tools"
          figure={number(broken)}
          link={href("broken")}
          tone={broken ? "bad" : undefined}
        >
          Fields, joins and tiles that are broken.
          {unchecked > 0 && ` ${number(unchecked)} more could not be checked.`}
        </Tile>
      )}
    </div>
  );
}

function Ranking<T extends { id: string; kind: string; label: string }>(props: {
  title: string;
  items: T[];
  children: (item: T) => ReactNode;
}): ReactElement {
  return (
    <section className="box" aria-label={props.title}>
      <h2>{props.title}</h2>
      {props.items.length === 0 && <p className="search-note">There are none.</p>}
      <ol className="ranking">
        {props.items.map((it) => (
          <li key={it.id}>
            <a href={href("model", { model: it.id })}>
              <KindIcon kind={it.kind} />
              <Name text={it.label} />
              {props.children(it)}
            </a>
          </li>
        ))}
      </ol>
    </section>
  );
}

function Alarms({
  status: { schedule, store_problem, snapshot },
}: {
  status: Status;
}): ReactElement {
  const alarms = [
    schedule?.error && [
      `The scheduled run of ${moment(schedule.last_run ?? "")} failed.`,
      schedule.error,
    ],
    store_problem && ["The store's newest snapshot cannot be read.", store_problem],
  ];
  return (
    <>
      {alarms.map(
        (it) =>
          it && (
            <div key={it[0]} className="alarm" role="alert">
              <CircleAlert size={18} aria-hidden />
              <p>
                <strong>{it[0]}</strong> You are seeing snapshot {snapshot}.<br />
                <Prose text={sentence(it[1] ?? "")} />
              </p>
            </div>
          ),
      )}
    </>
  );
}

function Imprint({
  overview: { snapshot },
  status,
}: {
  overview: Overview;
  status?: Status;
}): ReactElement {
  const schedule = status?.schedule;
  const parts = [
    `Snapshot ${snapshot.id}, of ${moment(snapshot.created ?? "")}`,
    snapshot.projects.join(", "),
    schedule?.is_running
      ? "A scheduled run is under way"
      : schedule?.next_run && `Next run at ${moment(schedule.next_run)}`,
    status?.anonymizes_users && "Users are anonymized",
  ];
  return <p className="imprint faint">{parts.filter(Boolean).join(" · ")}</p>;
}

export function Home(): ReactElement {
  const [{ values }, query, { data: status }] = [useRoute(), useOverview(), useStatus()];
  return (
    <div className="page">
      {status && <Alarms status={status} />}
      <div className="hero">
        <h1>Where does it come from, and who reads it?</h1>
        <p className="counts">{query.data ? <Counts overview={query.data} /> : "\u00a0"}</p>
        <SearchBox
          text={values.q ?? ""}
          onText={(q) => update({ q }, "replace")}
          onPick={(hit) => (location.hash = traceOfHit(hit))}
        />
      </div>
      <WhenLoaded query={query}>
        {(overview) => {
          const { logs } = overview;
          return (
            <>
              <Tiles overview={overview} />
              <div className="pair">
                {logs && (
                  <Ranking title="Most read" items={logs.most_read}>
                    {(it) => (
                      <>
                        <Bars
                          trend={it.trend}
                          steps={{ days: logs.trend_step_days, until: logs.window.to }}
                          isSmall
                        />
                        <span className="figure">{compact(it.reads)} reads</span>
                      </>
                    )}
                  </Ranking>
                )}
                <Ranking
                  title="Most built on"
                  items={overview.hubs.filter((it) => it.children > 0)}
                >
                  {(it) => (
                    <span className="figure">{counted(it.children, "child", "children")}</span>
                  )}
                </Ranking>
              </div>
              <Imprint overview={overview} status={status} />
            </>
          );
        }}
      </WhenLoaded>
    </div>
  );
}
