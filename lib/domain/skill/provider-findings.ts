import { getOrCreate, groupBy } from '@/lib/util/collections';
import type { Definition } from './definition';
import type { Finding } from './lint';
import { providerTool } from './provider-tools';
import { PROVIDERS, TOOL_FORMATS } from './providers';
import { STRICT_KEYWORD, strictModeFault } from './strict-mode';

const MAX_LISTED = 8;

/** As in `$top, filter[id] (Anthropic, Gemini); page-size (Gemini)`. */
function detailOf(providersByItem: Map<string, Set<string>>): string {
  const groups = groupBy([...providersByItem].slice(0, MAX_LISTED), ([, providers]) => [...providers].join(', '));
  const parts = Array.from(groups, ([providers, items]) => `${items.map(([item]) => item).join(', ')} (${providers})`);
  return parts.join('; ') + (providersByItem.size > MAX_LISTED ? '; …' : '');
}

/** What the providers will not be shown as it was written. A rewrite that means the same gets no finding. */
export function providerFindings(definition: Definition): Finding[] {
  if (definition.internal) return [];
  const found = new Map<Finding['rule'], Map<string, Set<string>>>();
  for (const format of TOOL_FORMATS) {
    const { label, hasStrictMode } = PROVIDERS[format];
    const add = (rule: Finding['rule'], item: string): void => {
      const items = getOrCreate(found, rule, () => new Map<string, Set<string>>());
      getOrCreate(items, item, () => new Set<string>()).add(label);
    };
    const { tool, renamed, lost } = providerTool(definition, format, false);
    for (const name of renamed.keys()) add('provider_renames', name);
    for (const { path, keyword } of lost) add('provider_loses', path ? `${path}.${keyword}` : keyword);
    const fault = hasStrictMode && definition.parameters[STRICT_KEYWORD] === true && strictModeFault(tool.parameters);
    if (fault) add('provider_not_strict', fault);
  }
  return Array.from(found, ([rule, items]) => ({ rule, field: 'parameters', detail: detailOf(items), strong: false }));
}
