import type { UseQueryResult } from "@tanstack/react-query";
import { CircleAlert, DatabaseZap, type LucideIcon, SearchX } from "lucide-react";
import { Component, type ReactElement, type ReactNode } from "react";

import { retryFailed } from "../data/queries";
import { Refusal } from "../data/types";
import { Prose, sentence } from "./Text";

export function Loading({ doing = "Loading" }: { doing?: string }): ReactElement {
  return (
    <div className="state loading" role="status">
      <span className="spinner" />
      {doing}…
    </div>
  );
}

export function Empty({
  icon: Icon,
  title,
  children,
}: {
  icon: LucideIcon;
  title: string;
  children?: ReactNode;
}): ReactElement {
  return (
    <div className="state">
      <span className="state-icon">
        <Icon size={22} aria-hidden />
      </span>
      <h2>{title}</h2>
      <div className="faint">{children}</div>
    </div>
  );
}

export function Failed({
  query,
  isInline,
}: {
  query: UseQueryResult<unknown>;
  isInline?: boolean;
}): ReactElement {
  const code = query.error instanceof Refusal ? query.error.code : "internal";
  const [icon, title] =
    code === "unknown-name"
      ? [SearchX, "Not found"]
      : code === "missing-input"
        ? [DatabaseZap, "Nothing is known of this yet"]
        : [CircleAlert, "That did not work"];
  const mayPass = ["unreachable", "timeout", "store", "internal"].includes(code);
  const message = <Prose text={sentence(query.error?.message ?? "")} />;
  const retry = mayPass && (
    <button className={isInline ? "link" : "button"} onClick={retryFailed}>
      Try again
    </button>
  );
  return isInline ? (
    <p role={mayPass ? "alert" : undefined} className="faint">
      {message} {retry}
    </p>
  ) : (
    <div role="alert" className="centred">
      <Empty icon={icon} title={title}>
        <p>{message}</p>
        {retry}
      </Empty>
    </div>
  );
}

export function WhenLoaded<T>(props: {
  query: UseQueryResult<T>;
  doing?: string;
  /** It is a small part of a page, and waits or fails in one line. */
  isInline?: boolean;
  children: (answer: T) => ReactNode;
}): ReactNode {
  const { query, isInline } = props;
  if (query.isError) return <Failed query={query} isInline={isInline} />;
  if (query.data !== undefined) return props.children(query.data);
  return isInline ? <p className="faint loading">Loading…</p> : <Loading doing={props.doing} />;
}

/** Keeps a fault in one page from blanking the whole window. */
export class Boundary extends Component<{ children: ReactNode }, { error?: Error }> {
  state: { error?: Error } = {};

  static getDerivedStateFromError(error: Error): { error: Error } {
    return { error };
  }

  render(): ReactNode {
    if (!this.state.error) return this.props.children;
    return (
      <Empty icon={CircleAlert} title="This page failed">
        {this.state.error.message}. This is a bug in lineage; please report it.
      </Empty>
    );
  }
}
