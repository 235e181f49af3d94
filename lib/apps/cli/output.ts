/** Control characters in a name or message must not reach the terminal. */
export function formatTable(lines: string[][]): string {
  const rows = lines.map((cells) => cells.map((cell) => cell.replace(/\p{Cc}+/gu, ' ')));
  const widths: number[] = [];
  for (const cells of rows)
    for (const [column, { length }] of cells.slice(0, -1).entries())
      widths[column] = Math.max(widths[column] ?? 0, length);
  return rows
    .map((cells) =>
      cells
        .map((cell, column) => cell.padEnd(widths[column] ?? 0))
        .join('  ')
        .trimEnd(),
    )
    .join('\n');
}

/** One line of text that is safe to print. */
export const formatLine = (text: string): string => formatTable([[text]]);

export const counted = (count: number, one: string, many = `${one}s`): string => `${count} ${count === 1 ? one : many}`;
