import { useLayoutEffect, useState } from "react";

import { recall, remember } from "./storage";

type Theme = "light" | "dark";

/** The system's, until one is chosen. */
export function useTheme(): [Theme, () => void] {
  const [theme, setTheme] = useState<Theme>(() => {
    const chosen = recall("theme");
    const isDark = chosen ? chosen === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
    return isDark ? "dark" : "light";
  });
  useLayoutEffect(() => {
    document.documentElement.dataset.theme = theme;
  }, [theme]);
  const toggle = () => {
    const other = theme === "dark" ? "light" : "dark";
    remember("theme", other);
    setTheme(other);
  };
  return [theme, toggle];
}
