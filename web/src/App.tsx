import { Compass } from "lucide-react";
import { type ComponentType, type ReactElement, useEffect } from "react";

import { TracePage } from "./canvas/TracePage";
import { isLive, useStatus } from "./data/queries";
import { Refusal } from "./data/types";
import { Header, type Tab } from "./Header";
import { Broken } from "./pages/Broken";
import { Diff } from "./pages/Diff";
import { Home } from "./pages/Home";
import { Impact } from "./pages/Impact";
import { SignIn } from "./pages/SignIn";
import { Stale } from "./pages/Stale";
import { Unresolved } from "./pages/Unresolved";
import { Boundary, Empty, Failed, Loading } from "./parts/States";
import { href, useRoute } from "./routing";
import { useTheme } from "./theme";
import { shortName } from "./words";

const ALL_PAGES: (Tab & { View: ComponentType; needsServer?: true })[] = [
  { page: "", title: "Home", View: Home },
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
    <Empty icon={Compass} title="There is no such page">
      {!isLive && "Impact and diff need a server. "}
      <a href={href("")}>Go to the home page</a>.
    </Empty>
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
      <Header tabs={PAGES} isDark={theme === "dark"} onToggleTheme={toggleTheme} />
      <main id="main" tabIndex={-1}>
        <Boundary key={page}>
          <View />
        </Boundary>
      </main>
    </div>
  );
}
