import {
  keepPreviousData,
  QueryClient,
  useQuery,
  type UseQueryResult,
} from "@tanstack/react-query";

import { ask, askWhole, live, quoted } from "./live";
import { isExport, offline } from "./offline/site";
import type { Entry, Overview, Reference, Search, ShowColumn, Status, Usage } from "./types";

const STATUS_EVERY_MS = 5000;
const MOST_READERS = 1000;

export const isLive = !isExport;
export const source = isLive ? live : offline;

// A snapshot never changes. A new one is noticed through the status, which starts all afresh.
export const queryClient = new QueryClient({
  defaultOptions: { queries: { staleTime: Infinity, retry: false, networkMode: "always" } },
});

export function useStatus(): UseQueryResult<Status> {
  return useQuery({
    queryKey: ["status"],
    enabled: isLive,
    refetchInterval: (query) => (query.state.data ? STATUS_EVERY_MS : false),
    queryFn: async () => {
      const [known, status] = [
        queryClient.getQueryData<Status>(["status"]),
        await ask<Status>("status"),
      ];
      if (known && known.snapshot !== status.snapshot) {
        void queryClient.invalidateQueries({ predicate: (it) => it.queryKey[0] !== "status" });
      }
      return status;
    },
  });
}

export function useOverview(): UseQueryResult<Overview> {
  return useQuery({ queryKey: ["overview"], queryFn: source.overview });
}

export function useNode(id: string | null | undefined): UseQueryResult<Entry> {
  return useQuery({ queryKey: ["node", id], queryFn: () => source.node(id!), enabled: !!id });
}

export function useSearch(text: string, limit: number, enabled: boolean): UseQueryResult<Search> {
  const queryFn = () => source.search(text, limit);
  return useQuery({
    queryKey: ["search", text, limit],
    queryFn,
    enabled,
    placeholderData: keepPreviousData,
  });
}

export function useUsage(place: Reference): UseQueryResult<Usage> {
  const parameters = { model: quoted(place.id), column: place.column, limit: MOST_READERS };
  return useQuery({
    queryKey: ["usage", parameters],
    queryFn: () => ask("usage", parameters),
    enabled: isLive,
  });
}

export function useShown(place: Reference): UseQueryResult<ShowColumn> {
  const parameters = { model: quoted(place.id), column: place.column };
  return useQuery({ queryKey: ["show", parameters], queryFn: () => askWhole("show", parameters) });
}

/** What one failure took down is seldom only one request. */
export function retryFailed(): void {
  void queryClient.refetchQueries({
    type: "active",
    predicate: (it) => it.state.status === "error",
  });
}
