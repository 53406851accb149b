// How far each list is scrolled or unrolled, and the canvas panned. It belongs to the entry in the
// browser's history, so a reload and Back find it again.
import { type RefObject, useLayoutEffect, useState } from "react";

export const keptPlace = <T = number>(key: string): T | undefined => history.state?.[key];

export function keepPlace(key: string, value: unknown): void {
  if (keptPlace(key) !== value) history.replaceState({ ...history.state, [key]: value }, "");
}

export function useKeptCount(key: string, first: number): [number, (count: number) => void] {
  const [count, setCount] = useState(keptPlace(key) ?? first);
  return [
    count,
    (next) => {
      keepPlace(key, next);
      setCount(next);
    },
  ];
}

export function useKeptScroll(scroller: RefObject<HTMLElement | null>, key: string): void {
  useLayoutEffect(() => {
    const [element, wanted] = [scroller.current, keptPlace(key) ?? 0];
    if (!element) return;
    // The content may come later, and until then there is nowhere to scroll to.
    const restore = () => {
      element.scrollTop = wanted;
      if (element.scrollTop >= wanted - 1) growth.disconnect();
    };
    const [growth, stop] = [new MutationObserver(restore), new AbortController()];
    growth.observe(element, { childList: true, subtree: true });
    restore();
    const save = () => keepPlace(key, element.scrollTop);
    element.addEventListener("scrollend", save, stop);
    element.addEventListener("click", save, { signal: stop.signal, capture: true });
    element.addEventListener("wheel", () => growth.disconnect(), {
      signal: stop.signal,
      passive: true,
    });
    return () => {
      growth.disconnect();
      stop.abort();
    };
  }, [scroller, key]);
}
