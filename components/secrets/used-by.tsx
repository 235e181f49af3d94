import { useTranslations } from 'use-intl';
import { SkillLink } from '@/components/skills/skill-link';
import { Badge } from '@/components/ui/badge';
import { type SecretUses, usersOf } from '@/lib/control/secrets/schema';

/** The skills and MCP servers that name a secret. */
export function UsedBy({ uses }: { uses: SecretUses }) {
  const t = useTranslations('secrets');
  if (uses.every_skill) return t('everySkill');
  if (!usersOf(uses).length) return <span className="text-muted">{t('unused')}</span>;
  return (
    <ul className="flex flex-wrap gap-x-3 gap-y-1 wrap-anywhere">
      {[...uses.skills, ...uses.proposed].map((name) => (
        <li key={name}>
          <SkillLink name={name} /> {uses.proposed.includes(name) && <Badge>{t('proposed')}</Badge>}
        </li>
      ))}
      {uses.mcp_servers.map((name) => (
        <li key={`server ${name}`}>
          <span className="ident">{name}</span> <Badge>{t('mcpServer')}</Badge>
        </li>
      ))}
    </ul>
  );
}
