/** The words that authors pile up in the hope of matching more requests. */
const GROUPS = [
  'search find query lookup retrieve fetch locate get seek',
  'create make generate produce build add',
  'delete remove erase drop purge clear',
  'update modify change edit alter amend adjust',
  'send deliver dispatch transmit push notify',
  'cancel abort revoke terminate stop withdraw void',
  'check verify validate confirm inspect examine',
  'show display view list see browse',
  'buy purchase order acquire shop',
  'calculate compute count estimate tally',
  '查询 检索 搜索 查找 搜寻 查看 查阅 寻找 获取 搜查 查一下',
  '创建 新建 建立 生成 新增 添加 增加',
  '删除 移除 清除 去除 删掉 去掉 清空',
  '修改 更新 更改 变更 编辑 调整 改动',
  '发送 推送 通知 发出 告知 提醒 传送',
  '取消 撤销 撤回 终止 中止 作废 停止',
  '检查 校验 验证 核对 核实 确认 核验',
  '购买 下单 订购 采购 购物 选购',
  '计算 统计 核算 估算 测算 汇总',
  '物流 快递 配送 运输 包裹 运单',
  '退货 退回 退还 退换 返还 退掉',
].map((words) => new Set(words.split(' ')));

const WORD = [...new Set(GROUPS.flatMap((group) => [...group]))]
  .map((word) => (/^[a-z]/.test(word) ? String.raw`\b${word.replace('lookup', 'look ?up')}\b` : word))
  .join('|');
const SEPARATOR = String.raw`(?:\s*(?:[,，、/|]|\b(?:or|and)\b|或者?|和|以?及)){1,2}\s*`;
const LIST = new RegExp(`(?:${WORD})(?:${SEPARATOR}(?:${WORD}))+`, 'gi');
const MIN_PILE = 4;

/** A list of words, of which four or more mean the same. */
export function findSynonyms(text: string): string | undefined {
  return text.match(LIST)?.find((list) => {
    const words = new Set(list.toLowerCase().replace('look up', 'lookup').match(new RegExp(WORD, 'g')));
    return GROUPS.some((group) => [...words].filter((word) => group.has(word)).length >= MIN_PILE);
  });
}
