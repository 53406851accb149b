// The server's advice names flags and parameters. Here it names the page's own controls.
import { isExport } from "./data/offline/site";

const OF_ANY_PAGE: [RegExp, string][] = [
  [/`(--follow |follow=)indirect`/g, "“Follow values and conditions”"],
  [/`(--follow |follow=)rows`/g, "“Follow rows too”"],
  [/; `lineage search WORDS` finds names/g, "; try the search"],
  [/; `lineage show -m NAME` lists the columns/g, "; its page in the catalog lists the columns"],
  [/; leave out `column` to ask about the whole node/g, ""],
  [/; for a column, use `model=.*`/g, "; to find a column, use the search"],
  [/`lineage check`/g, "the Unresolved page"],
  [/`lineage broken`/g, "the Broken page"],
  [/\. `lineage stale --without-logs`.*/g, "."],
];
const OF_SERVED_PAGE: [RegExp, string][] = [
  [/`--days (\d+)`/g, "a window of $1 days"],
  [/fewer `--days`/g, "a shorter window"],
  [/more `days`/g, "a longer window"],
  [/(an earlier|another) `(--)?as-of`/g, "$1 last day"],
  [/with `--as-of (\S+)`/g, "by setting the last day to $1"],
];
/** An export has one window, which only another export changes. */
const OF_EXPORT: [RegExp, string][] = [[/`--(days|as-of)( \S+)?`/g, "`lineage export --$1$2`"]];

export function inControlWords(text: string): string {
  const rules = [...OF_ANY_PAGE, ...(isExport ? OF_EXPORT : OF_SERVED_PAGE)];
  return rules
    .reduce((all, [flag, words]) => all.replace(flag, words), text)
    .replace(/(^|\. )the (\w+ page)/g, "$1The $2");
}
