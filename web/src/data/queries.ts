import {
  keepPreviousData,
  QueryClient,
  useQuery,
  type UseQueryResult,
} from "@tanstack/react-query";

import { ask, live } from "./live";
import { isExport, offline } from "./offline/site";
import type { Entry, Overview, Search, Status } from "./types";

const STATUS_EVERY_MS = 5000;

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
