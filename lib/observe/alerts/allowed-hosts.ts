import { Refusal } from '@/lib/util/errors';
import { msg } from '@/lib/util/message';

const CHAT_HOSTS = [
  'hooks.slack.com',
  'open.feishu.cn',
  'open.larksuite.com',
  'oapi.dingtalk.com',
  'qyapi.weixin.qq.com',
];

/**
 * A webhook makes the server post to an address, and shows the start of the answer. So a team's admin may only choose a
 * chat service, or a host that the install has listed. A host includes its port, unless that is the default one.
 */
export function requireAllowedHost(url: string, listed: string[]): void {
  const hosts = [...CHAT_HOSTS, ...listed.map((host) => host.toLowerCase())];
  if (!hosts.includes(new URL(url).host))
    throw new Refusal('invalid_request', msg('alerts.host_not_allowed', { hosts }));
}
