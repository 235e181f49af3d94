import { useTranslations } from 'use-intl';
import { cn } from '@/components/ui/cn';
import { Link } from '@/components/ui/link';
import { routes } from '@/lib/domain/console-routes';

export function SkillLink({ name }: { name: string }) {
  return (
    <Link href={routes.skill(name)} className="ident link">
      {name}
    </Link>
  );
}

/** A long list scrolls, so that what follows it stays in sight. */
export function SkillLinks({ names, className }: { names: string[]; className?: string }) {
  return (
    <div
      className={cn(
        'flex max-h-40 flex-wrap gap-x-4 gap-y-1.5 overflow-y-auto wrap-anywhere *:-outline-offset-2',
        className,
      )}
    >
      {[...new Set(names)].map((name) => (
        <SkillLink key={name} name={name} />
      ))}
    </div>
  );
}

/** What routing chose, or what a case expects. Null means that no skill fits. */
export function SkillOrNone({ name }: { name: string | null }) {
  const t = useTranslations('routing');
  return name === null ? <span className="text-muted">{t('none')}</span> : <SkillLink name={name} />;
}
