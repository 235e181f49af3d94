/** Postgres refuses NUL and half a surrogate pair, in text and in JSON. */
export function storableText(text: string): string {
  return text.toWellFormed().replaceAll('\0', '\uFFFD');
}

/** A copy of a JSON value whose text Postgres will take. */
export function storable<Value>(value: Value): Value {
  return JSON.parse(JSON.stringify(value, (_, child) => (typeof child === 'string' ? storableText(child) : child)));
}
