// What people take away from a page: a command, or a report.
import { useMutation } from "@tanstack/react-query";
import { Check, Copy, Download } from "lucide-react";
import { type ReactElement, useState } from "react";

import { download } from "../download";
import { shellWord } from "../words";
import { IconButton } from "./Controls";
import { sentence } from "./Text";

/** Those words that are absent are left out. */
export function Command({ words }: { words: (string | false | null | undefined)[] }): ReactElement {
  const [copied, setCopied] = useState<string>();
  const text = words.flatMap((it) => (it ? shellWord(it) : [])).join(" ");
  const copy = () => void navigator.clipboard.writeText(text).then(() => setCopied(text));
  return (
    <div className="command">
      <code>{text}</code>
      {isSecureContext && (
        <IconButton icon={copied === text ? Check : Copy} label="Copy the command" onClick={copy} />
      )}
    </div>
  );
}

/** A page that is not served over HTTPS has no clipboard, so there a copy is a download too. */
export function TakeButton(props: {
  name: string;
  file: string;
  isCopy?: boolean;
  text: () => Promise<string>;
}): ReactElement {
  const isCopy = props.isCopy && isSecureContext;
  const take = useMutation({
    mutationFn: async () => {
      const text = await props.text();
      return isCopy
        ? navigator.clipboard.writeText(text)
        : download(props.file, "text/plain", text);
    },
    networkMode: "always",
  });
  const Icon = take.isSuccess ? Check : isCopy ? Copy : Download;
  return (
    <>
      <button className="button" disabled={take.isPending} onClick={() => take.mutate()}>
        <Icon size={14} aria-hidden />{" "}
        {isCopy ? `Copy the ${props.name.toLowerCase()}` : props.name}
      </button>
      {take.error && (
        <span className="problem" role="alert">
          {sentence(take.error.message)}
        </span>
      )}
    </>
  );
}
