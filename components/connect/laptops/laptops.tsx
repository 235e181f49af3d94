import { parseAsStringLiteral, useQueryState } from 'nuqs';
import { useTranslations } from 'use-intl';
import { CodeBlock } from '@/components/patterns/code-block';
import { ErrorNotice } from '@/components/patterns/notice';
import { Panel } from '@/components/patterns/panel';
import { usePersistedState } from '@/components/patterns/use-persisted-state';
import { CreateKey, KeyWarnings } from '@/components/settings/create-key';
import { useCan } from '@/components/shell/session';
import { ImportButton } from '@/components/skills/import-dialog';
import { Button, ButtonLink } from '@/components/ui/button';
import { Checkbox } from '@/components/ui/checkbox';
import { Segmented } from '@/components/ui/segmented';
import { useSkills } from '@/lib/apps/console/queries';
import type { CreatedKey } from '@/lib/control/access/keys/schema';
import { routes } from '@/lib/domain/console-routes';
import { KeyStatus } from '../key-status';
import { hookSettingsFor, type Installer, installCommandFor } from './snippets';

const INSTALLERS: Record<Installer, string> = { skills: 'npx skills', sync: 'skillops sync' };
const installerParser = parseAsStringLiteral(Object.keys(INSTALLERS) as Installer[]).withDefault('skills');

/** The steps from instruction skills that people copy by hand to the first trace of a use. */
export function Laptops() {
  const t = useTranslations('laptops');
  const mayCreate = useCan()('createKey');
  const [installer, setInstaller] = useQueryState('installer', installerParser);
  const [sendsPrompt, setSendsPrompt] = usePersistedState('hook sends prompt', false);
  const [device, hook] = [useNewKey('device'), useNewKey('hook')];
  const { origin } = location;
  return (
    <div className="max-w-4xl space-y-5">
      <ImportStep />
      <Panel title={t('installStep')} actions={device.action}>
        {device.text}
        <Segmented label={t('installer')} options={INSTALLERS} value={installer} onChange={setInstaller} />
        <p className="text-muted">{t(`installers.${installer}`)}</p>
        <CodeBlock label={t('command')} code={installCommandFor(installer, origin, device.made?.key ?? 'DEVICE_KEY')} />
      </Panel>
      <Panel title={t('hookStep')} actions={hook.action}>
        {hook.text}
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
          code={hookSettingsFor({ origin, key: hook.made?.key ?? 'HOOK_KEY', installer, sendsPrompt })}
        />
        <p className="text-muted">{t('tryIt')}</p>
      </Panel>
      {hook.made && mayCreate && <KeyStatus id={hook.made.id} />}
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

/** A key that a step needs: the button that makes or hides it, and what to say about it. */
function useNewKey(role: 'device' | 'hook') {
  const t = useTranslations();
  const mayCreate = useCan()('createKey');
  const [made, show, dismiss] = usePersistedState<CreatedKey | undefined>(`${role} key`, undefined);
  const action = made ? (
    <Button onClick={dismiss}>{t('connect.hideKey')}</Button>
  ) : (
    mayCreate && <CreateKey only={role} label={t(`laptops.${role}.create`)} onCreated={show} />
  );
  const text = (
    <>
      <p className="text-muted">{t(`laptops.${role}.text`)}</p>
      {(made || !mayCreate) && <p>{t(made ? 'connect.keyMade' : `laptops.${role}.ask`)}</p>}
      <KeyWarnings warnings={made?.warnings} />
    </>
  );
  return { made, action, text };
}
