import editor from '@/messages/zh-CN/editor.json' with { type: 'json' };
import names from '@/messages/zh-CN/names.json' with { type: 'json' };
import type { Language } from './message';

const CHINESE = { ...names, fields: { ...editor.editor.fields, ...names.fields } };

export type NameGroup = keyof typeof CHINESE;

/** What to call an identifier of the API, such as an error code or a field. In English, or if it is unknown, it is itself. */
export function nameOf(group: NameGroup, id: string, language: Language): string {
  return language === 'zh-CN' && Object.hasOwn(CHINESE[group], id) ? Object(CHINESE[group])[id] : id;
}
