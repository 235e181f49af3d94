// The tools of live-tools.ts, as a program.
import { serveStdio } from '@modelcontextprotocol/server/stdio';
import { LIVE_TOOLS } from './live-tools';
import { conformanceServer } from './server';

serveStdio(() => conformanceServer(LIVE_TOOLS));
