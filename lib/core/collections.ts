export function* chunksOf<Item>(items: Item[], size: number): Generator<Item[]> {
  for (let start = 0; start < items.length; start += size) yield items.slice(start, start + size);
}

/** Chunks that each end with the item that takes them to `size`. */
export function* chunksBySize<Item>(items: Item[], size: number, sizeOf: (item: Item) => number): Generator<Item[]> {
  let chunk: Item[] = [];
  let total = 0;
  for (const item of items) {
    chunk.push(item);
    total += sizeOf(item);
    if (total < size) continue;
    yield chunk;
    [chunk, total] = [[], 0];
  }
  if (chunk.length) yield chunk;
}
