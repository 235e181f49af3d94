import { isObject } from '@/lib/util/json';
import type { Language } from '@/lib/util/message';
import { languageOfText, wordsOfName } from './reading';

const glossary = (pairs: string): Map<string, string> =>
  new Map(
    pairs
      .trim()
      .split(/\s+/)
      .map((pair) => pair.split('=') as [string, string]),
  );

/** Words that are common in the names of fields and of states. If a field's schema has a `title`, that is used instead. */
const WORDS: Record<Language, Map<string, string>> = {
  en: glossary('id=number ids=numbers at=date by=deadline within=time'),
  'zh-CN': glossary(`
    id=号 ids=号 number=号 code=代码 at=日期 date=日期 time=时间 by=截止日期 within=时间 minutes=分钟 hours=小时 days=天
    name=名称 status=状态 reason=原因 type=类型 count=数量 quantity=数量 total=总额 amount=金额 price=价格 currency=币种
    order=订单 return=退货 return_id=退货单号 refund=退款 payment=付款 invoice=发票 ticket=工单 queue=队列 reply=回复 item=商品 items=商品
    customer=客户 user=用户 account=账户 phone=电话 email=邮箱 address=地址 language=语言 tier=等级 city=城市
    carrier=承运商 tracking=运单 events=记录 notification=通知 channel=渠道 text=内容 final=最终 sale=销售
    sent=发送 created=创建 updated=更新 placed=下单 expected=预计 joined=注册 allowed=允许 open=处理中 closed=已关闭 pending=待处理
    paid=已付款 shipped=已发货 delivered=已送达 cancelled=已取消 failed=失败 general=普通 urgent=紧急 other=其他 damaged=损坏`),
};

/** A name such as `order_id` in plain words. In Chinese it stays as it is, unless every word is known. */
export function inWords(name: string, language: Language): string {
  const words = wordsOfName(name);
  const known = words.map((word) => WORDS[language].get(word));
  if (language === 'en') return words.map((word, index) => known[index] ?? word).join(' ');
  return WORDS[language].get(words.join('_')) ?? (known.every(Boolean) ? known.join('') : name);
}

/** The first of the schemas' titles or descriptions that is in this language. */
export function textIn(language: Language, key: 'title' | 'description', schemas: unknown[]): string | undefined {
  const texts = schemas.filter(isObject).map((schema) => schema[key]);
  return texts.find((text): text is string => typeof text === 'string' && languageOfText(text) === language);
}
