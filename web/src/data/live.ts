import { recall } from "../storage";
import {
  type Failure,
  type Page,
  Refusal,
  type Source,
  type Trace,
  type TraceRequest,
} from "./types";

type Parameters = Record<string, string | number | boolean | null | undefined>;

async function request(route: string, parameters: Parameters): Promise<Response> {
  const given = Object.entries(parameters).filter(([, value]) => value != null);
  const query = new URLSearchParams(given.map(([name, value]) => [name, String(value)]));
  const token = recall("token");
  const headers: HeadersInit = token ? { Authorization: `Bearer ${token}` } : {};
  const response = await fetch(`api/v1/${route}?${query}`, { headers }).catch(() => {
    throw new Refusal(
      "unreachable",
      "the server does not answer; check that `lineage serve` is running",
    );
  });
  if (response.ok) return response;
  const failure: Partial<Failure> = await response.json().catch(() => ({}));
  const {
    code = "unreachable",
    message = `the server answered ${response.status}`,
    suggestions,
  } = failure.error ?? {};
  throw new Refusal(code, message, suggestions);
}

export async function ask<T>(route: string, parameters: Parameters = {}): Promise<T> {
  return (await request(route, parameters)).json();
}

export async function askText(route: string, parameters: Parameters): Promise<string> {
  return (await request(route, parameters)).text();
}

/** Joins the pages of a long answer, all from the snapshot that gave the first. */
export async function askWhole<T extends { page?: Page }>(
  route: string,
  parameters: Parameters = {},
): Promise<T> {
  const first = await request(route, parameters);
  const whole: T = await first.json();
  const lists = whole as unknown as Record<string, unknown[]>;
  for (let page = whole.page; page?.next_offset != null;) {
    const at = first.headers.get("lineage-snapshot");
    const next = await ask<T & typeof lists>(route, {
      ...parameters,
      at,
      offset: page.next_offset,
    });
    for (const key of Object.keys(page.totals)) lists[key] = lists[key]!.concat(next[key]);
    page = next.page;
  }
  return whole;
}

/** So that no part of a name is read as a selector's syntax. */
export const quoted = (id: string): string => (/^[\w.-]+$/.test(id) ? id : `"${id}"`);

function traceParameters({ id, column, direction, depth, follow }: TraceRequest): Parameters {
  const up = direction === "down" ? "" : `${depth ?? ""}+`;
  const down = direction === "up" ? "" : `+${depth ?? ""}`;
  return { model: up + quoted(id) + down, column, follow, exclude: "resource_type:test" };
}

export const live: Source = {
  overview: () => ask("overview"),
  search: (q, limit) => ask("search", { q, limit }),
  node: (id) => ask(`nodes/${encodeURIComponent(id)}`),
  canvas: (request) => ask("canvas", traceParameters(request)),
  walk: (request) => askWhole<Trace>("lineage", traceParameters(request)),
  catalog: () => askWhole("catalog"),
  stale: (window) => askWhole("stale", window),
  staleAs: (format, window) => askText("stale", { ...window, format }),
  broken: () => askWhole("broken"),
  check: () => askWhole("check"),
};
