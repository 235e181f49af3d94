import { Activity, Box, Search } from 'lucide-react';
import { useRouter } from 'next/navigation';
import { useTranslations } from 'use-intl';
import { type Option, OptionList } from '@/components/patterns/option-list';
import { Dialog } from '@/components/ui/dialog';
import { api } from '@/lib/apps/console/api';
import { useSkills } from '@/lib/apps/console/queries';
import { routes } from '@/lib/domain/console-routes';
import { INNER_PAGES, MAIN_PAGES, SETTINGS_PAGES } from './pages';
import { useCan } from './session';

/** Marks an option whose value is typed text. Every other value is a URL. */
const LOOK_UP = '?';

/** A trace's id can be any text, so only the server can tell it from an order number. */
const urlFor = (text: string): Promise<string> =>
  api('getTrace', { trace_id: text }).then(
    () => routes.trace(text),
    () => routes.traces({ value: text, range: '30d' }),
  );

export function CommandMenu({ onClose }: { onClose: () => void }) {
  const t = useTranslations();
  const router = useRouter();
  const can = useCan();
  const skills = useSkills().data ?? [];
  // It also has the pages that the navigation hides until they are in use.
  const pages = [...MAIN_PAGES, ...INNER_PAGES, ...SETTINGS_PAGES].filter(({ needs }) => can(needs));
  const options: Option[] = [
    ...pages.map(({ id, href, icon }) => ({ value: href, label: t(`nav.${id}`), icon })),
    ...skills.map(({ name, summary }) => ({ value: routes.skill(name), label: name, note: summary, icon: Box })),
  ];
  const lookUps = (text: string): Option[] => [
    { value: LOOK_UP + text, label: t('shell.findValue', { text }), icon: Search },
    { value: routes.trace(text), label: t('shell.openTrace', { text }), icon: Activity },
  ];
  async function go(value: string) {
    onClose();
    router.push(value.startsWith(LOOK_UP) ? await urlFor(value.slice(LOOK_UP.length)) : value);
  }
  return (
    <Dialog bare title={t('shell.jump')} onClose={onClose}>
      <OptionList label={t('shell.jumpHint')} options={options} fromText={lookUps} onChoose={go} />
    </Dialog>
  );
}
