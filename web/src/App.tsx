import { type ComponentType, type ReactElement, type ReactNode, useEffect, useRef } from "react";

import { TracePage } from "./canvas/TracePage";
import { isLive, useStatus } from "./data/queries";
import { Refusal } from "./data/types";
import { Header, type Tab } from "./Header";
import { Broken } from "./pages/Broken";
import { Catalog } from "./pages/Catalog";
import { Diff } from "./pages/Diff";
import { Home } from "./pages/Home";
import { Impact } from "./pages/Impact";
import { Model } from "./pages/Model";
import { SignIn } from "./pages/SignIn";
import { Stale } from "./pages/Stale";
import { Unresolved } from "./pages/Unresolved";
import { PageHead } from "./parts/Sections";
import { Boundary, Failed, Loading } from "./parts/States";
import { useKeptScroll } from "./place";
import { href, useRoute } from "./routing";
import { useTheme } from "./theme";
import { shortName } from "./words";

const ALL_PAGES: (Tab & { View: ComponentType; needsServer?: true; hasNoTab?: true })[] = [
  { page: "", title: "Home", View: Home },
  { page: "catalog", title: "Catalog", View: Catalog },
  { page: "model", title: "Catalog", View: Model, hasNoTab: true },
  { page: "trace", title: "Lineage", View: TracePage },
  { page: "impact", title: "Impact", View: Impact, needsServer: true },
  { page: "stale", title: "Stale", View: Stale },
  { page: "broken", title: "Broken", View: Broken },
  { page: "unresolved", title: "Unresolved", View: Unresolved },
  { page: "diff", title: "Diff", View: Diff, needsServer: true },
];
const PAGES = ALL_PAGES.filter((it) => isLive || !it.needsServer);

function NoPage(): ReactElement {
  return (
    <div className="page narrow">
      <PageHead title="There is no such page">
        {!isLive && "Impact and diff need a server. "}
        <a href={href("")}>Go to the home page</a>.
      </PageHead>
    </div>
  );
}

function Main({ children }: { children: ReactNode }): ReactElement {
  const scroller = useRef<HTMLElement>(null);
  useKeptScroll(scroller, "page");
  return (
    <main id="main" tabIndex={-1} ref={scroller}>
      <Boundary>{children}</Boundary>
    </main>
  );
}

export function App(): ReactElement {
  const [theme, toggleTheme] = useTheme();
  const { page, values } = useRoute();
  const status = useStatus();
  const { title, View } = PAGES.find((it) => it.page === page) ?? { title: "", View: NoPage };
  const subject =
    values.model && [shortName(values.model), values.column].filter(Boolean).join(".");
  useEffect(() => {
    document.title = [subject, page && title, "lineage"].filter(Boolean).join(" · ");
  }, [page, subject, title]);

  if (status.error instanceof Refusal && status.error.code === "unauthorized") return <SignIn />;
  if (isLive && !status.data) return status.error ? <Failed query={status} /> : <Loading />;
  return (
    <div className="frame">
      <Header
        tabs={PAGES.filter((it) => !it.hasNoTab)}
        isDark={theme === "dark"}
        onToggleTheme={toggleTheme}
      />
      <Main key={page}>
        <View />
      </Main>
    </div>
  );
}
