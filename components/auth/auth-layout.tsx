import type { ReactNode } from 'react';
import { useTranslations } from 'use-intl';
import { usePreferences } from '@/components/shell/preferences';
import { Logo } from '@/components/ui/logo';
import { Segmented } from '@/components/ui/segmented';

/** The layout of the pages for signing in. */
export function AuthLayout({ title, lead, children }: { title: string; lead?: string; children?: ReactNode }) {
  const t = useTranslations('auth');
  const { language } = usePreferences();
  return (
    <div className="grid min-h-dvh grid-rows-[auto_1fr] lg:grid-cols-[2fr_3fr] lg:grid-rows-1">
      <title>{`${title} · SkillOps`}</title>
      <header className="dark flex flex-col justify-between bg-rail p-4 text-ink lg:border-r lg:p-10">
        <Logo />
        <Illustration />
        <p className="max-w-sm text-2xl leading-snug font-medium tracking-tight text-balance max-lg:hidden">
          {t('tagline')}
        </p>
      </header>
      <main className="flex flex-col p-6 lg:p-10">
        <div className="self-end">
          <Segmented {...language} />
        </div>
        <div className="m-auto w-full max-w-88 space-y-6 pt-6 pb-16 [&_input]:h-10">
          <div className="space-y-1.5">
            <h1 className="text-2xl font-semibold tracking-tight">{title}</h1>
            {lead && <p className="text-muted wrap-anywhere">{lead}</p>}
          </div>
          {children}
        </div>
      </main>
    </div>
  );
}

const LINES = [20, 70, 120, 170, 220];
const LIT_LINE = 70;

/** A larger version of the logo: a call is routed to one of several skills. */
function Illustration() {
  return (
    <svg aria-hidden="true" viewBox="0 0 400 240" className="w-full max-w-md max-lg:hidden" fill="none" strokeWidth={2}>
      {[...LINES, LIT_LINE].map((y, index) => {
        const lit = index === LINES.length;
        return (
          <g key={lit ? 'lit' : y} className={lit ? 'stroke-accent' : 'stroke-edge'}>
            <path d={`M16 120H90C170 120 160 ${y} 240 ${y}H330`} />
            <rect x={330} y={y - 13} width={48} height={26} rx={13} className="fill-rail" />
            <circle cx={lit ? 365 : 343} cy={y} r={7} stroke="none" className={lit ? 'fill-warn' : 'fill-edge'} />
          </g>
        );
      })}
      <circle cx={12} cy={120} r={8} className="fill-accent" />
    </svg>
  );
}

export const AUTH_BUTTON = { size: 'large', className: 'w-full' } as const;

export function RecoveryHint() {
  const t = useTranslations('auth');
  return (
    <p className="text-xs leading-relaxed text-muted">
      {t('recovery')}{' '}
      <code className="rounded bg-sunken px-1 py-0.5 whitespace-nowrap text-ink">npx skillops admin-link</code>
    </p>
  );
}
