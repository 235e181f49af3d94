import { Link } from '@/components/ui/link';
import { routes } from '@/lib/domain/console-routes';

export function SkillLink({ name }: { name: string }) {
  return (
    <Link href={routes.skill(name)} className="ident link">
      {name}
    </Link>
  );
}
