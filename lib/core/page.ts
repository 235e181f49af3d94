export interface Page<Item> {
  items: Item[];
  next_cursor: string | null;
}

/** Makes a page from up to `limit + 1` items; the extra one shows that there are more. */
export function pageOf<Item>(items: Item[], limit: number, cursorOf: (item: Item) => string): Page<Item> {
  const last = items.length > limit ? items[limit - 1] : undefined;
  return { items: items.slice(0, limit), next_cursor: last === undefined ? null : cursorOf(last) };
}

export function wholeList<Item>(items: Item[]): Page<Item> {
  return { items, next_cursor: null };
}
