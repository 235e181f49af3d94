/** Twelve digits, perhaps in groups, after "ORD"; or twelve in a row that begin with a year. */
const ORDER_NUMBER = /(?<![a-z\d])(?:ord[\s#:-]*(?:\d[ -]?){11}\d|20\d{10})(?!\d)/gi;

export default function run({ text }: { text: string }) {
  // NFKC turns the full-width letters and digits of a Chinese keyboard into plain ones.
  const matches = text.normalize('NFKC').matchAll(ORDER_NUMBER);
  const mentioned = Array.from(matches, ([match]) => `ORD${match.replace(/\D/g, '')}`);
  return { order_id: mentioned.at(-1) ?? null, order_ids: [...new Set(mentioned)] };
}
