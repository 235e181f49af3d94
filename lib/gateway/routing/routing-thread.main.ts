import { serveThread } from '@/lib/platform/thread-server';
import { indexHost } from './index-host';

serveThread(indexHost);
