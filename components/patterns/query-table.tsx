import type { ComponentProps } from 'react';
import { DataTable, type DataTableProps } from './data-table';
import { LoadMore } from './load-more';
import { type Loadable, Loaded } from './loaded';

interface QueryTableProps<Row> extends Omit<DataTableProps<Row>, 'rows' | 'rowKey'> {
  /** From `useApi`, or from `useApiPages`. */
  query: Loadable<{ items: Row[] }> | (Loadable<Row[]> & ComponentProps<typeof LoadMore>['query']);
}

/** A list from the API, in each of its states, with its further pages. */
export function QueryTable<Row extends { id: string }>({ query, ...table }: QueryTableProps<Row>) {
  return (
    <>
      <Loaded<Row[] | { items: Row[] }> query={query}>
        {(data) => <DataTable {...table} rows={'items' in data ? data.items : data} rowKey={({ id }) => id} />}
      </Loaded>
      {'hasNextPage' in query && <LoadMore query={query} />}
    </>
  );
}
