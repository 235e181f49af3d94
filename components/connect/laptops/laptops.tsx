import { useTranslations } from 'use-intl';
import { CodeBlock } from '@/components/patterns/code-block';
import { ErrorNotice } from '@/components/patterns/notice';
import { Panel } from '@/components/patterns/panel';
import { usePersistedState } from '@/components/patterns/use-persisted-state';
import { useUrlChoice } from '@/components/patterns/use-url-choice';
import { useCan } from '@/components/shell/session';
import { ImportButton } from '@/components/skills/import-dialog';
import { ButtonLink } from '@/components/ui/button';
import { Checkbox } from '@/components/ui/checkbox';
import { Segmented } from '@/components/ui/segmented';
import { useSkills } from '@/lib/apps/console/queries';
import { routes } from '@/lib/domain/console-routes';
import { useKeyStep } from '../key-step';
import { hookSettingsFor, type Installer, installCommandFor } from './snippets';

const INSTALLERS: Record<Installer, string> = { skills: 'npx skills', sync: 'skillops sync' };

/** The steps from instruction skills that people copy by hand to the first trace of a use. */
export function Laptops() {
  const t = useTranslations('laptops');
  const choice = useUrlChoice('installer', INSTALLERS);
  const installer = choice.value;
  const [sendsPrompt, setSendsPrompt] = usePersistedState('hook sends prompt', false);
  const [device, hook] = [useKeyStep('device key', 'device'), useKeyStep('hook key', 'hook')];
  const { origin } = location;
  return (
    <div className="max-w-4xl space-y-5">
      <ImportStep />
      {device.panel(
        <>
          <Segmented label={t('installer')} {...choice} />
          <p className="text-muted">{t(`installers.${installer}`)}</p>
          <CodeBlock label={t('command')} code={installCommandFor(installer, origin, device.key)} />
        </>,
      )}
      {hook.panel(
        <>
          <div>
            <Checkbox
              label={t('sendPrompt')}
              checked={sendsPrompt}
              onChange={({ target }) => setSendsPrompt(target.checked)}
            />
            <p className="text-xs text-muted">{t(`prompts.${installer}`)}</p>
          </div>
          <CodeBlock
            full
            label="~/.claude/settings.json"
            language="json"
            code={hookSettingsFor({ origin, key: hook.key, installer, sendsPrompt })}
          />
          <p className="text-muted">{t('tryIt')}</p>
        </>,
      )}
      {hook.status}
    </div>
  );
}

function ImportStep() {
  const t = useTranslations('laptops');
  const mayImport = useCan()('importSkills');
  const { data, error } = useSkills();
  const skills = data?.filter(({ kind, stage }) => kind === 'instructions' && stage === 'live');
  const released = skills?.filter(({ version, rollout, enabled }) => enabled && (version ?? rollout)).length ?? 0;
  const waiting = skills?.filter(({ version, rollout }) => !(version ?? rollout)).length ?? 0;
  return (
    <Panel title={t('importStep')} actions={mayImport && <ImportButton />}>
      <p className="text-muted">{t(mayImport ? 'importText' : 'askToImport')}</p>
      {mayImport && <CodeBlock label={t('zip')} code="cd ~/.claude && zip -r ~/skills.zip skills" />}
      {!skills && <ErrorNotice error={error} />}
      {skills && (
        <div className="flex flex-wrap items-center justify-between gap-2">
          <p className="font-medium">{t('released', { count: released })}</p>
          {waiting > 0 && <ButtonLink href={routes.reviews}>{t('waiting', { count: waiting })}</ButtonLink>}
        </div>
      )}
    </Panel>
  );
}
