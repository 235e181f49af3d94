// Which of several servers a URI belongs to. It follows from reviewed text alone, so every replica agrees.

import { schemeOf } from '@/lib/domain/skill/mcp-content';
import type { ContentSkill } from './server-content';

/** `skillops://SERVER/URI` names one server's resource, where the plain URI would lead elsewhere. */
const QUALIFIED = /^skillops:\/\/([^/]+)\/(.*)$/s;

const startOf = (template: string): string => template.split('{')[0] ?? '';

/** The length of the longest start of this URI that a server has named. -1 if it has named none. */
function claimOf({ definition: { mcp = {} } }: ContentSkill, uri: string): number {
  if (mcp.resources?.some((one) => one.uri === uri)) return Number.POSITIVE_INFINITY;
  const starts = [...(mcp.schemes ?? []), ...(mcp.templates ?? []).map(({ uriTemplate }) => startOf(uriTemplate))];
  return starts.reduce((longest, start) => (uri.startsWith(start) ? Math.max(longest, start.length) : longest), -1);
}

export class ResourceUris {
  constructor(
    /** The oldest first. */
    readonly skills: ContentSkill[],
    /** Whether a URI is under one of SkillOps's own instruction skills. */
    private readonly isOwn: (uri: string) => boolean,
  ) {}

  /** The server that a client's URI leads to, and the URI as that server knows it. */
  resolve(given: string): { skill: ContentSkill; uri: string } | null {
    const [, server, uri = given] = QUALIFIED.exec(given) ?? [];
    const skill = server ? this.skills.find((one) => one.server === server) : this.ownerOf(uri);
    return skill ? { skill, uri } : null;
  }

  /** The URI or template that a client is given for one of a server's own. */
  forClient(server: string, uri: string): string {
    const found = this.resolve(uri);
    if (found?.skill.server === server && found.uri === uri) return uri;
    return `skillops://${server}/${uri}`;
  }

  /** A link to the web, or from a server without resources, is for the client to fetch. */
  forLink(server: string, uri: string): string {
    const skill = this.skills.find((one) => one.server === server);
    const isForWeb = skill && /^https?:$/i.test(schemeOf(uri)) && claimOf(skill, uri) < 0;
    return !skill || isForWeb ? uri : this.forClient(server, uri);
  }

  private ownerOf(uri: string): ContentSkill | undefined {
    if (this.isOwn(uri)) return undefined;
    if (this.skills.length === 1) return this.skills[0];
    const claims = this.skills.map((skill) => claimOf(skill, uri));
    const best = Math.max(0, ...claims);
    return this.skills[claims.indexOf(best)];
  }
}
