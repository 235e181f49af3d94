import { useFormatter, useTranslations } from 'use-intl';
import { CodeBlock } from '@/components/patterns/code-block';
import { Dialog } from '@/components/ui/dialog';
import type { IssuedLink } from '@/lib/control/access/schema';

interface SecretDialogFrame {
  title: string;
  onClose: () => void;
}

/** Shows a key or link that the server will never give again. */
export function SecretDialog({
  title,
  text,
  label,
  secret,
  onClose,
}: SecretDialogFrame & Record<'text' | 'label' | 'secret', string>) {
  const t = useTranslations('common');
  return (
    <Dialog ignoreOutsideClick title={title} description={text} closeLabel={t('done')} onClose={onClose}>
      <CodeBlock label={label} code={secret} />
    </Dialog>
  );
}

export function LinkDialog({ link, ...shown }: SecretDialogFrame & { link: IssuedLink }) {
  const t = useTranslations('people');
  const until = useFormatter().dateTime(new Date(link.expires_at), { dateStyle: 'medium', timeStyle: 'short' });
  return <SecretDialog {...shown} text={t('linkText', { until })} label={t('link')} secret={link.url} />;
}
