import approvals from './approvals.json' with { type: 'json' };
import changes from './changes.json' with { type: 'json' };
import connect from './connect.json' with { type: 'json' };
import editor from './editor.json' with { type: 'json' };
import endUsers from './end-users.json' with { type: 'json' };
import functions from './functions.json' with { type: 'json' };
import grants from './grants.json' with { type: 'json' };
import health from './health.json' with { type: 'json' };
import laptops from './laptops.json' with { type: 'json' };
import mcpContent from './mcp-content.json' with { type: 'json' };
import mcpServers from './mcp-servers.json' with { type: 'json' };
import openapi from './openapi.json' with { type: 'json' };
import opentelemetry from './opentelemetry.json' with { type: 'json' };
import ownership from './ownership.json' with { type: 'json' };
import playground from './playground.json' with { type: 'json' };
import routing from './routing.json' with { type: 'json' };
import sandbox from './sandbox.json' with { type: 'json' };
import secrets from './secrets.json' with { type: 'json' };
import settings from './settings.json' with { type: 'json' };
import shell from './shell.json' with { type: 'json' };
import skills from './skills.json' with { type: 'json' };
import team from './team.json' with { type: 'json' };
import trace from './trace.json' with { type: 'json' };
import traceSearch from './trace-search.json' with { type: 'json' };

export default {
  ...approvals,
  ...changes,
  ...connect,
  ...editor,
  ...endUsers,
  ...grants,
  ...functions,
  ...health,
  ...laptops,
  ...mcpContent,
  ...mcpServers,
  ...opentelemetry,
  ...openapi,
  ...ownership,
  ...playground,
  ...routing,
  ...sandbox,
  ...secrets,
  ...settings,
  ...shell,
  ...skills,
  ...team,
  ...trace,
  ...traceSearch,
};
