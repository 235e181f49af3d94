import { serveThread } from '@/lib/platform/thread-server';
import { patternTester } from './pattern-tester';

serveThread(patternTester);
