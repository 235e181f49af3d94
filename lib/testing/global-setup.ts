import { prepare } from '@/bin/prepare.js';

/** Tests start the bundled programs, so those must match the source. */
export default function setup(): Promise<void> {
  return prepare({ withConsole: false });
}
