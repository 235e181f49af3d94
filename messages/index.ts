import type { Locale } from '@/lib/client/locale';
import en from './en.json';
import zh from './zh-CN.json';

export const messages: Record<Locale, typeof en> = { en, 'zh-CN': zh };

declare module 'use-intl' {
  interface AppConfig {
    Locale: Locale;
    Messages: typeof en;
  }
}
