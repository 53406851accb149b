import { keepPreviousData, useQuery, type UseQueryResult } from "@tanstack/react-query";
import { useMemo } from "react";

import type { Box } from "./geometry";
import type { Layout, Task } from "./layout.worker";
import LayoutWorker from "./layout.worker?worker&inline";
import type { Link } from "./picture";

function inWorker(task: Task, signal: AbortSignal): Promise<Layout> {
  const worker = new LayoutWorker();
  signal.addEventListener("abort", () => worker.terminate());
  return new Promise<Layout>((resolve, reject) => {
    worker.onmessage = (event: MessageEvent<Layout>) => resolve(event.data);
    worker.onerror = () =>
      reject(new Error("the diagram could not be laid out; the table has the same edges"));
    worker.postMessage(task);
  }).finally(() => worker.terminate());
}

/** Until a new one is ready, it gives the last. */
export function useLayout(boxes: Map<string, Box>, all: Link[]): UseQueryResult<Layout> {
  const task = useMemo((): Task => {
    const between = all.filter((it) => it.from.id !== it.to.id);
    const links = new Map(
      between.map(({ from, to }): [string, [string, string]] => [
        `${from.id}\0${to.id}`,
        [from.id, to.id],
      ]),
    );
    return {
      sizes: [...boxes].map(([id, it]) => [id, it.width, it.room]),
      links: [...links.values()],
    };
  }, [boxes, all]);
  return useQuery({
    queryKey: ["layout", task],
    queryFn: ({ signal }) => inWorker(task, signal),
    placeholderData: keepPreviousData,
  });
}
