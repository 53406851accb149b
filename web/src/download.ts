export function download(name: string, type: string, text: string): void {
  const link = document.createElement("a");
  link.href = URL.createObjectURL(new Blob([text], { type }));
  link.download = name;
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
}

/** A cell that a spreadsheet would run as a formula starts with `'`. */
export function csv(rows: (string | null | undefined)[][]): string {
  const cell = (text: string) => {
    const safe = /^(\s*[=+\-@]|[\t\r])/.test(text) ? `'${text}` : text;
    return /[",\r\n]/.test(safe) ? `"${safe.replaceAll('"', '""')}"` : safe;
  };
  return rows.map((row) => row.map((it) => cell(it ?? "")).join(",") + "\r\n").join("");
}
