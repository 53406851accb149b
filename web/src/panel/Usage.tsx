import type { ReactElement, ReactNode } from "react";

import { isLive, useOverview, useUsage } from "../data/queries";
import { type Entry, type Logs, ofColumn, type Reference, type User } from "../data/types";
import { Bars } from "../parts/Chart";
import { Some } from "../parts/Sections";
import { Failed, WhenLoaded } from "../parts/States";
import { counted, day, number } from "../words";
import { Part } from "./Panel";

const FIRST_READERS = 6;

function Readers({
  title,
  readers,
}: {
  title: string;
  readers: [string, number, string | null][];
}): ReactNode {
  const ranked = readers.filter((it) => it[1] > 0).sort((a, b) => b[1] - a[1]);
  return (
    ranked.length > 0 && (
      <Part title={title}>
        <Some name={title} items={ranked} first={FIRST_READERS}>
          {([user, reads, last]) => (
            <div className="reader">
              <span className="name">{user}</span>
              <span className="figure" title={counted(reads, "read")}>
                {number(reads)}
              </span>
              <time title="The last read">{last && day(last)}</time>
            </div>
          )}
        </Some>
      </Part>
    )
  );
}

function AllReaders({ users }: { users: User[] }): ReactElement {
  const others = users.filter((it) => it.reads === 0);
  return (
    <>
      <Readers
        title="Direct readers"
        readers={users.map((it) => [it.user, it.reads, it.last_read])}
      />
      <Readers
        title="Readers only of what it feeds"
        readers={others.map((it) => [
          it.user,
          it.reads_with_downstream ?? 0,
          it.last_read_with_downstream,
        ])}
      />
    </>
  );
}

/** Its own reads come with the node. Those of what it feeds, and by whom, take the server longer. */
function Figures({
  entry: { card, detail },
  place,
  logs,
}: {
  entry: Entry;
  place: Reference;
  logs: Logs;
}): ReactElement {
  const query = useUsage(place);
  const isKey = place.column !== null && !card.columns.some((it) => it.name === place.column);
  const known = place.column === null ? detail.usage : ofColumn(detail.column_usage, place.column);
  const own = isKey ? query.data?.total : known;
  const all = query.data?.total_with_downstream;
  return (
    <>
      <Part
        title={`Reads in ${counted(logs.window.days - logs.window.missing_days.length, "logged day")}`}
      >
        <div className="usage-figures">
          <p>
            <strong>{isKey && !own ? "…" : number(own?.reads ?? 0)}</strong>
            <span>
              <i /> directly{own && `, by ${counted(own.users, "user")}`}
            </span>
          </p>
          {isLive && (
            <p>
              <strong>{all ? number(all.reads) : "…"}</strong>
              <span>
                <i className="behind" /> with what it feeds
              </span>
            </p>
          )}
        </div>
        {(own || !!all?.reads) && (
          <>
            <Bars
              trend={own?.trend ?? []}
              behind={all?.trend}
              steps={{ days: logs.trend_step_days, until: logs.window.to }}
            />
            <p className="axis">
              <span>{logs.window.from}</span>
              <span>{logs.window.to}</span>
            </p>
          </>
        )}
        {own?.last_read && <p className="faint">Last read on {day(own.last_read)}.</p>}
        {query.isError && <Failed query={query} isInline />}
      </Part>
      {query.data && <AllReaders users={query.data.users} />}
    </>
  );
}

export function Usage(props: { entry: Entry; place: Reference }): ReactNode {
  return (
    <WhenLoaded query={useOverview()} isInline>
      {({ logs }) =>
        logs ? (
          <Figures {...props} logs={logs} />
        ) : (
          <Part title="Reads">
            <p className="faint">Unknown: the store has no audit logs.</p>
          </Part>
        )
      }
    </WhenLoaded>
  );
}
