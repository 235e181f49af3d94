// Bundles one handler inside a sandbox, and prints the result as JSON.
import { bundleHandler } from './bundle';

const [root = '', entry = '', stem = ''] = process.argv.slice(2);
const answer = await bundleHandler(root, entry, stem).catch((error: Error) => ({ error: error.message }));
process.stdout.write(JSON.stringify(answer));
