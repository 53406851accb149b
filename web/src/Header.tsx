import { LogOut, Moon, Search, Sun } from "lucide-react";
import { type ReactElement, useEffect, useRef, useState } from "react";

import { queryClient, useStatus } from "./data/queries";
import { IconButton, Logo } from "./parts/Controls";
import { SearchBox, traceOfHit } from "./parts/SearchBox";
import { href, useRoute } from "./routing";
import { remember } from "./storage";

export interface Tab {
  page: string;
  title: string;
}

function Palette({ onClose }: { onClose: () => void }): ReactElement {
  const dialog = useRef<HTMLDialogElement>(null);
  const [text, setText] = useState("");
  useEffect(() => dialog.current?.showModal(), []);
  const close = () => dialog.current?.close();
  return (
    <dialog
      ref={dialog}
      className="palette"
      aria-label="Search"
      onClose={onClose}
      onClick={(event) =>
        (event.target === dialog.current || event.target instanceof HTMLAnchorElement) && close()
      }
    >
      <SearchBox
        text={text}
        onText={setText}
        showsAlways
        onPick={(hit) => {
          location.hash = traceOfHit(hit);
          close();
        }}
      />
    </dialog>
  );
}

function signOut(): void {
  remember("token", null);
  void queryClient.resetQueries();
}

export function Header(props: {
  tabs: Tab[];
  isDark: boolean;
  onToggleTheme: () => void;
}): ReactElement {
  const [{ page }, status] = [useRoute(), useStatus()];
  const [isSearching, setSearching] = useState(false);
  useEffect(() => {
    const listen = (event: KeyboardEvent) => {
      const isTyping = event.target instanceof HTMLElement && event.target.matches("input, select");
      if (
        ((event.ctrlKey || event.metaKey) && event.key.toLowerCase() === "k") ||
        (event.key === "/" && !isTyping)
      ) {
        event.preventDefault();
        setSearching(true);
      }
    };
    addEventListener("keydown", listen);
    return () => removeEventListener("keydown", listen);
  }, []);
  return (
    <header className="masthead">
      <button className="skip" onClick={() => document.getElementById("main")?.focus()}>
        Skip to the content
      </button>
      <a className="brand" href={href("")}>
        <Logo /> lineage
      </a>
      <nav aria-label="Pages">
        {props.tabs.map((tab) => (
          <a
            key={tab.page}
            href={href(tab.page)}
            aria-current={tab.page === page ? "page" : undefined}
          >
            {tab.title}
          </a>
        ))}
      </nav>
      {status.isError && (
        <span className="badge bad" role="alert">
          The server does not answer
        </span>
      )}
      <button className="search-button" onClick={() => setSearching(true)}>
        <Search size={15} aria-hidden /> Search{" "}
        <kbd>{/Mac|iP/.test(navigator.userAgent) ? "⌘ K" : "Ctrl K"}</kbd>
      </button>
      <IconButton
        icon={props.isDark ? Sun : Moon}
        label={props.isDark ? "Light theme" : "Dark theme"}
        onClick={props.onToggleTheme}
      />
      {status.data?.needs_token && <IconButton icon={LogOut} label="Sign out" onClick={signOut} />}
      {isSearching && <Palette onClose={() => setSearching(false)} />}
    </header>
  );
}
