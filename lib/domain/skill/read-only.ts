import { type Definition, writes } from './definition';

const READ_WORD =
  /^(query|get|search|find|list|look|lookup|fetch|read|retrieve|check|show|view|describe|count|track|calculate|compute|estimate)$|查询|查找|查看|搜索|检索|获取|读取/;
const WRITE_WORD =
  /^(and|or|in|out|add|apply|book|cancel|charge|create|delete|insert|mark|pay|post|put|remove|replace|reset|save|send|set|submit|sync|update|write)$|并|创建|取消|删除|修改|更新|发送|提交/;

/** The skill counts as a write, but it is named like a read and declares no change. Its author may have forgotten `read_only`. */
export function looksLikeRead(definition: Definition): boolean {
  const { name, idempotent, side_effects, undo } = definition;
  if (!writes(definition) || idempotent || side_effects.length > 0 || undo !== null) return false;
  const words = name.split(/[\s._-]+|(?<=[a-z\d])(?=[A-Z])/).map((word) => word.toLowerCase());
  const ends = [words[0] ?? '', words.at(-1) ?? ''];
  return ends.some((word) => READ_WORD.test(word)) && !words.some((word) => WRITE_WORD.test(word));
}
