import { parseAsStringLiteral, useQueryState } from 'nuqs';

/** A choice that is kept in the URL, as props for `Segmented`. The first option is the default. */
export function useUrlChoice<Id extends string>(param: string, options: Record<Id, string>) {
  const ids = Object.keys(options) as [Id, ...Id[]];
  const [value, onChange] = useQueryState(param, parseAsStringLiteral(ids).withDefault(ids[0]));
  return { options, value, onChange: (id: Id) => void onChange(id) };
}
