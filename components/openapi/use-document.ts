import { skipToken, useQuery, useQueryClient } from '@tanstack/react-query';
import type { RequestOf } from '@/lib/api/contract';
import type { OpenApiResult } from '@/lib/control/sources/openapi/schema';

/** A document that the server has read. */
export interface ReadDocument {
  /** The file's name, or the URL. */
  label: string;
  request: Pick<RequestOf<'importSkills'>, 'content' | 'url' | 'base_url' | 'api_name'>;
  result: OpenApiResult;
}

const queryKey = ['openapi document'];

/** The document being imported. It is too large for the browser's storage, so it lasts until the page is reloaded. */
export function useDocument(): [ReadDocument | null, (document: ReadDocument | null) => void] {
  const client = useQueryClient();
  const { data = null } = useQuery<ReadDocument | null>({ queryKey, queryFn: skipToken, structuralSharing: false });
  return [data, (document) => client.setQueryData(queryKey, document)];
}
