// A browser may refuse storage, as in a private window or for a file. Values then last for the visit.
const visit = new Map<string, string | null>();

export function recall(key: string): string | null {
  try {
    return visit.get(key) ?? localStorage.getItem(`lineage.${key}`);
  } catch {
    return null;
  }
}

export function remember(key: string, value: string | null): void {
  visit.set(key, value);
  try {
    if (value === null) localStorage.removeItem(`lineage.${key}`);
    else localStorage.setItem(`lineage.${key}`, value);
  } catch {
    // `visit` has it.
  }
}

/** Calls back when another tab changes the value. */
export function onChangeElsewhere(key: string, listener: () => void): void {
  addEventListener("storage", (event) => {
    if (event.key !== null && event.key !== `lineage.${key}`) return;
    visit.delete(key);
    listener();
  });
}
