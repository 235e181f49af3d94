import { useApi } from '@/lib/apps/console/queries';

/** Whether the server runs skills' code in a sandbox. Undefined until it has said. */
export const useSandbox = (): boolean | undefined => useApi('getStatus', {}).data?.sandbox;
