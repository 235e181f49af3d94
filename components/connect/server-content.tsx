import { useTranslations } from 'use-intl';
import { SkillLinks } from '@/components/skills/skill-link';
import { Disclosure } from '@/components/ui/disclosure';
import type { Upstream } from '@/lib/control/sources/mcp/schema';
import { CONTENT_KINDS } from '@/lib/domain/skill/mcp-content';

/** What a server offers besides tools. Each is a skill, with its own page, switch and history. */
export function ServerContent({ content }: Pick<Upstream, 'content'>) {
  const t = useTranslations('mcpContent');
  return CONTENT_KINDS.map((kind) => {
    const skills = content.filter((one) => one.kind === kind).map(({ skill }) => skill);
    if (!skills.length) return null;
    return (
      <Disclosure key={kind} summary={t(`offers.${kind}`, { count: skills.length })}>
        <SkillLinks names={skills} className="mt-1 ml-5" />
      </Disclosure>
    );
  });
}
