import { useLocale, useTranslations } from 'use-intl';
import { replaceHtmlPage } from '@/lib/apps/console/html-pages';
import { translatePhrases } from '@/lib/apps/console/phrases';
import { type Localizable, localize } from '@/lib/util/message';

/** Translates a text from the server, and any cause of ours that it quotes in English. */
export function useServerText(): (text: Localizable) => string {
  const [locale, t] = [useLocale(), useTranslations('refusals')];
  return (text) => {
    const shown = replaceHtmlPage(localize(text, locale), t('web_page'));
    // This message quotes a skill's result, which its author must see as it was.
    return typeof text !== 'string' && text.code === 'scenario.differs' ? shown : translatePhrases(shown, locale);
  };
}
