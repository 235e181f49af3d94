import { z } from 'zod';
import { openedReviewsSchema } from '@/lib/control/changes/reviews/schema';
import * as importExport from '@/lib/control/sources/import-export/schema';
import * as mcp from '@/lib/control/sources/mcp/schema';
import { parameterNamesSchema, toolFormatSchema } from '@/lib/domain/routing/schema';
import { jsonObject } from '@/lib/util/json';
import { emptySchema, listOf, text, warnings } from '@/lib/util/zod-fields';
import { name, type Operations } from './operation';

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
    output: z.object({ disabled: z.array(z.string()) }),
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
    output: openedReviewsSchema.extend({ warnings }),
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
} as const satisfies Operations;
