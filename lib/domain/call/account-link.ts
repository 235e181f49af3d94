import { MASK } from './mask';

/** The page where a person connects their account at an MCP server. The authorization server sends them back to it too. */
export const ACCOUNT_PAGE = '/connect-account';
export const LINK_TOKEN_PREFIX = 'skl_';
export const LINK_MINUTES = 10;

const LINK_TOKEN = new RegExp(`${LINK_TOKEN_PREFIX}[\\w-]{43}`, 'g');

/** Whoever has a link can connect an account in its user's name, so those who read traces must not get it. */
export const withoutAccountLinks = (text: string): string => text.replace(LINK_TOKEN, MASK);
