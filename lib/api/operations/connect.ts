import { z } from 'zod';
import { openedReviewsSchema } from '@/lib/control/changes/reviews/schema';
import * as importExport from '@/lib/control/sources/import-export/schema';
import * as mcp from '@/lib/control/sources/mcp/schema';
import { parameterNamesSchema, toolFormatSchema } from '@/lib/domain/routing/schema';
import { jsonObject } from '@/lib/util/json';
import { emptySchema, listOf, text, warnings } from '@/lib/util/zod-fields';
import { id, name, type Operations } from './operation';

export const connectOperations = {
  listTools: {
    method: 'GET',
    path: '/tools',
    permission: 'list',
    input: z.object({ format: toolFormatSchema.default('openai'), subject: text(256).optional() }),
    output: listOf(jsonObject).extend({ parameter_names: parameterNamesSchema, warnings }),
  },
  getSwitches: {
    method: 'GET',
    path: '/switches',
    permission: 'list',
    input: emptySchema,
    output: z.object({ disabled: z.array(z.string()), revision: z.int() }),
  },
  importSkills: {
    method: 'POST',
    path: '/import',
    permission: 'propose',
    input: importExport.importSchema,
    output: importExport.importResultSchema,
    maxBytes: 48 * 2 ** 20,
  },
  exportSkills: {
    method: 'GET',
    path: '/export',
    permission: 'read',
    input: importExport.exportSchema,
    output: importExport.exportResultSchema,
  },
  listUpstreams: {
    method: 'GET',
    path: '/upstreams',
    permission: 'operate',
    byTeam: true,
    input: emptySchema,
    output: listOf(mcp.upstreamSchema),
  },
  addUpstream: {
    method: 'POST',
    path: '/upstreams',
    permission: 'administer',
    input: mcp.newUpstreamSchema,
    output: mcp.addedUpstreamSchema,
  },
  importUpstreams: {
    method: 'POST',
    path: '/upstream-imports',
    permission: 'administer',
    input: mcp.upstreamImportSchema,
    output: z.object({ servers: z.array(mcp.importedUpstreamSchema) }),
    maxBytes: 4 * mcp.MAX_CONFIG_CHARS,
  },
  checkUpstream: {
    method: 'POST',
    path: '/upstreams/{name}/check',
    permission: 'operate',
    byTeam: true,
    input: z.object({
      name,
      /** Also proposes the tools of a review that was withdrawn or rejected. */
      again: z.boolean().default(false),
    }),
    output: openedReviewsSchema,
  },
  removeUpstream: {
    method: 'DELETE',
    path: '/upstreams/{name}',
    permission: 'administer',
    input: z.object({ name }),
    output: emptySchema,
  },
  listUpstreamAccounts: {
    method: 'GET',
    path: '/upstreams/{name}/accounts',
    permission: 'operate',
    byTeam: true,
    input: mcp.accountFilterSchema,
    output: listOf(mcp.upstreamAccountSchema),
  },
  removeUpstreamAccount: {
    method: 'DELETE',
    path: '/upstreams/{name}/accounts/{id}',
    permission: 'administer',
    input: z.object({ name, id }),
    output: emptySchema,
  },
  createAccountLink: {
    method: 'POST',
    path: '/upstreams/{name}/connect',
    permission: 'administer',
    input: z.object({ name }),
    output: z.object({ url: z.string() }),
  },
  previewAccountLink: {
    method: 'POST',
    path: '/account-links/preview',
    permission: 'public',
    input: mcp.linkTokenSchema,
    output: mcp.accountLinkSchema,
  },
  startAccountLink: {
    method: 'POST',
    path: '/account-links/start',
    permission: 'public',
    input: mcp.linkTokenSchema,
    output: z.object({ url: z.string(), state: z.string(), proof: z.string() }),
  },
  finishAccountLink: {
    method: 'POST',
    path: '/account-links/finish',
    permission: 'public',
    input: mcp.signInAnswerSchema,
    output: mcp.connectedAccountSchema,
  },
} as const satisfies Operations;
