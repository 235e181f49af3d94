// Inflates and reads OTLP requests, in a process of its own: one large request would stop the server's calls for a second.

import { decodeRequest } from './extract';
import type { DecodeJob } from './items';

process.on('message', (job: DecodeJob) => process.send?.(decodeRequest(job)));
