import { Link } from '@/components/ui/link';
import { TAB, TAB_BAR } from '@/components/ui/tabs';
import { useCentreCurrent } from '@/components/ui/use-centre-current';

interface PageTab {
  id: string;
  href: string;
  label: string;
}

/** Tabs that each have an address of their own. */
export function PageTabs({ label, tabs, current }: { label: string; tabs: PageTab[]; current: string | undefined }) {
  const bar = useCentreCurrent(current);
  return (
    <nav ref={bar} aria-label={label} className={`${TAB_BAR} print:hidden`}>
      {tabs.map(({ id, href, label }) => (
        <Link key={id} href={href} aria-current={id === current ? 'page' : undefined} className={TAB}>
          {label}
        </Link>
      ))}
    </nav>
  );
}
