// Runs Schemathesis against SkillOps's own OpenAPI file, and fails on any 500 or answer that the file does not describe.
// Usage: npx tsx bench/fuzz.ts PATH/TO/schemathesis [EXAMPLES]
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { makeFolder } from '@/lib/testing/files';
import { startServer } from '@/lib/testing/server';
import { begin } from './measure';

const [program = 'schemathesis', examples = '50'] = process.argv.slice(2);
/** These would run a made-up command, or send to a made-up address. */
const REACH_OUT = ['addUpstream', 'importUpstreams', 'createWebhook'];
/**
 * These can store a made-up address, so they get a server on which nothing is ever run. They also get an operator's key,
 * because an admin's import would download from a made-up address.
 */
const PROPOSE = ['push', 'createSkill', 'editSkill', 'importSkills'];

await begin('Fuzzing the API', false);
for (const [role, choice] of Object.entries({
  admin: [...REACH_OUT, ...PROPOSE].flatMap((id) => ['--exclude-operation-id', id]),
  operator: PROPOSE.flatMap((id) => ['--include-operation-id', id]),
})) {
  const server = await startServer();
  // The first group could revoke a key, but not the token.
  const key = role === 'admin' ? server.token : (await server.api('POST', '/keys', { name: role, role })).body.key;
  const edit = await server.api('POST', '/skills/track_shipment/versions', { changes: { summary: 'Tracks' } });
  // Made-up names would stop at a 404.
  const known = {
    'path.name': 'track_shipment',
    'path.week': 'current',
    'path.id': edit.body.review_id,
    'body.skill': 'query_order',
  };
  const config = ['[parameters]', ...Object.entries(known).map(([name, value]) => `"${name}" = "${value}"`)].join('\n');
  const args = [
    ...['run', `${server.url}/api/v1/openapi.json`, '--header', `Authorization: Bearer ${key}`],
    ...['--checks', 'not_a_server_error,response_schema_conformance', '--max-examples', examples, '--seed', '1'],
    ...choice,
  ];
  const [code] = await once(
    spawn(program, args, { cwd: makeFolder({ 'schemathesis.toml': config }), stdio: 'inherit' }),
    'close',
  );
  if (code) console.log(server.output());
  process.exitCode ||= code;
  await server.stop();
}
