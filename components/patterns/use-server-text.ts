import { useLocale, useTranslations } from 'use-intl';
import { replaceHtmlPage } from '@/lib/apps/console/html-pages';
import { translatePhrases } from '@/lib/apps/console/phrases';
import { type Localizable, localize } from '@/lib/util/message';

/** Translates a text from the server, and any cause of ours that it quotes in English. */
export function useServerText(): (text: Localizable) => string {
  const [locale, t] = [useLocale(), useTranslations('refusals')];
  return (text) => translatePhrases(replaceHtmlPage(localize(text, locale), t('web_page')), locale);
}
