import { keepPreviousData, useQuery, type UseQueryResult } from "@tanstack/react-query";
import { useMemo } from "react";

import type { Edge } from "../data/types";
import { CARD_WIDTH, type Shape } from "./geometry";
import type { Layout, Task } from "./layout.worker";
import LayoutWorker from "./layout.worker?worker&inline";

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
export function useLayout(shapes: Map<string, Shape>, edges: Edge[]): UseQueryResult<Layout> {
  const task = useMemo((): Task => {
    const between = edges.filter((it) => it.from.id !== it.to.id);
    const links = new Map(
      between.map(({ from, to }): [string, [string, string]] => [
        `${from.id}\0${to.id}`,
        [from.id, to.id],
      ]),
    );
    return {
      width: CARD_WIDTH,
      heights: [...shapes].map(([id, it]) => [id, it.room]),
      links: [...links.values()],
    };
  }, [shapes, edges]);
  return useQuery({
    queryKey: ["layout", task],
    queryFn: ({ signal }) => inWorker(task, signal),
    placeholderData: keepPreviousData,
  });
}
