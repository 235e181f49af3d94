import { createHmac } from 'node:crypto';
import type { Row } from '@/lib/platform/db';
import { causeOf } from '@/lib/platform/log';
import type { Alert, Format } from './schema';

const ANSWER_MS = 10_000;
/** WeCom takes 2,048 bytes, and a Chinese character is three. */
const MAX_TEXT = 550;

interface Sending {
  id: string;
  alert: Alert;
  secret: string | null;
  now: number;
}
type Request = { body: unknown; query?: Record<string, string>; headers?: Record<string, string> };

const sign = (key: string | Buffer, message: string): string =>
  createHmac('sha256', key).update(message).digest('base64');

/** Every one of these chats reads `<…>` as a mention or a link, and names and notes must stay text. */
function chatText({ install, text, url }: Alert): string {
  const said = [...`[SkillOps${install ? ` ${install}` : ''}] ${text}`].slice(0, MAX_TEXT).join('');
  return `${said.replaceAll('<', '‹').replaceAll('>', '›')}\n${url}`;
}

const FORMATS: Record<Format, (sending: Sending) => Request> = {
  // As the Standard Webhooks specification has it.
  json({ id, alert, secret, now }) {
    const timestamp = String(Math.floor(now / 1000));
    const key = Buffer.from(secret?.replace('whsec_', '') ?? '', 'base64');
    const signature = `v1,${sign(key, `${id}.${timestamp}.${JSON.stringify(alert)}`)}`;
    return {
      body: alert,
      headers: { 'webhook-id': id, 'webhook-timestamp': timestamp, 'webhook-signature': signature },
    };
  },
  slack: ({ alert }) => ({ body: { text: chatText(alert).replaceAll('&', '&amp;'), mrkdwn: false } }),
  feishu({ alert, secret, now }) {
    const timestamp = String(Math.floor(now / 1000));
    return {
      body: {
        msg_type: 'text',
        content: { text: chatText(alert) },
        ...(secret && { timestamp, sign: sign(`${timestamp}\n${secret}`, '') }),
      },
    };
  },
  dingtalk: ({ alert, secret, now }) => ({
    body: { msgtype: 'text', text: { content: chatText(alert) } },
    query: secret ? { timestamp: String(now), sign: sign(secret, `${now}\n${secret}`) } : undefined,
  }),
  wecom: ({ alert }) => ({ body: { msgtype: 'text', text: { content: chatText(alert) } } }),
};

/** Posts an alert once, and gives the reason if it was not taken. */
export async function post({ url, format, secret }: Row.Webhook, id: string, alert: Alert): Promise<string | null> {
  const { body, query = {}, headers } = FORMATS[format as Format]({ id, alert, secret, now: Date.now() });
  const address = new URL(url);
  for (const [name, value] of Object.entries(query)) address.searchParams.set(name, value);
  try {
    const response = await fetch(address, {
      method: 'POST',
      headers: { ...headers, 'content-type': 'application/json' },
      body: JSON.stringify(body),
      redirect: 'manual',
      signal: AbortSignal.timeout(ANSWER_MS),
    });
    if (!response.ok || format === 'json' || format === 'slack') {
      await response.body?.cancel();
      return response.ok ? null : `HTTP ${response.status}`;
    }
    // The other three answer 200 even when they refuse.
    const { code, errcode = code, msg, errmsg = msg } = Object(await response.json().catch(() => null));
    return errcode ? `${errcode} ${errmsg}`.slice(0, 200) : null;
  } catch (error) {
    return causeOf((error as Error).cause ?? error).replace(url, address.host);
  }
}
