import { sql } from "@codemirror/lang-sql";
import { HighlightStyle, syntaxHighlighting } from "@codemirror/language";
import { EditorState } from "@codemirror/state";
import { Decoration, EditorView, lineNumbers } from "@codemirror/view";
import { tags } from "@lezer/highlight";
import { type ReactElement, useEffect, useRef } from "react";

import type { Code } from "../data/types";

const COLOURS = HighlightStyle.define([
  { tag: [tags.keyword, tags.operatorKeyword], color: "var(--code-keyword)" },
  { tag: tags.string, color: "var(--code-string)" },
  { tag: [tags.number, tags.bool, tags.null, tags.typeName], color: "var(--code-number)" },
  { tag: tags.comment, color: "var(--faint)", fontStyle: "italic" },
]);
const THEME = EditorView.theme({
  "&": { height: "100%", fontSize: "12px" },
  "&.cm-focused": { outline: "none" },
  ".cm-scroller": { fontFamily: "var(--mono)", lineHeight: "1.6", fontVariantLigatures: "none" },
  ".cm-gutters": { background: "var(--sunken)", color: "var(--faint)", border: "none" },
  mark: {
    background: "var(--mark)",
    color: "inherit",
    borderRadius: "3px",
    padding: "2px 0",
    boxShadow: "0 0 0 1px var(--mark-edge)",
  },
});
const MARK = Decoration.mark({ tagName: "mark" });

/** `spans` are in bytes of UTF-8. It scrolls to the first. */
export function CodeView({
  code,
  spans,
  isSql,
}: {
  code: Code;
  spans: number[][];
  isSql: boolean;
}): ReactElement {
  const host = useRef<HTMLDivElement>(null);
  const places = JSON.stringify(spans);
  useEffect(() => {
    // In a shadow root CodeMirror adopts its styles, and needs no `style` element, which our policy bars.
    const root = host.current!.shadowRoot ?? host.current!.attachShadow({ mode: "open" });
    const bytes = new TextEncoder().encode(code.text);
    const offset = (byte = 0) =>
      new TextDecoder("utf-8", { ignoreBOM: true })
        .decode(bytes.subarray(0, byte))
        .replaceAll("\r\n", "\n").length;
    const ranges = (JSON.parse(places) as number[][])
      .map(([start, end]) => [offset(start), offset(end)] as const)
      .filter(([start, end]) => start < end);
    const view = new EditorView({
      root,
      parent: root,
      doc: code.text,
      scrollTo: ranges[0] && EditorView.scrollIntoView(ranges[0][0], { y: "center" }),
      extensions: [
        THEME,
        isSql ? [sql(), syntaxHighlighting(COLOURS)] : [],
        lineNumbers({ formatNumber: (line) => String(line + code.first_line - 1) }),
        EditorState.readOnly.of(true),
        EditorView.editable.of(false),
        EditorView.lineWrapping,
        EditorView.contentAttributes.of({ tabindex: "0", "aria-label": isSql ? "SQL" : "LookML" }),
        EditorView.decorations.of(
          Decoration.set(
            ranges.map(([start, end]) => MARK.range(start, end)),
            true,
          ),
        ),
      ],
    });
    return () => view.destroy();
  }, [code, places, isSql]);
  return <div className="code" ref={host} />;
}
