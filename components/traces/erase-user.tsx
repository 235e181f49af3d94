import { Eraser } from 'lucide-react';
import { useState } from 'react';
import { useTranslations } from 'use-intl';
import { bullets } from '@/components/patterns/facts';
import { Form, TextField } from '@/components/patterns/form';
import { Loaded } from '@/components/patterns/loaded';
import { Notice } from '@/components/patterns/notice';
import { useServerText } from '@/components/patterns/use-server-text';
import { useCan } from '@/components/shell/session';
import { SkillLinks } from '@/components/skills/skill-link';
import { Button } from '@/components/ui/button';
import { Dialog } from '@/components/ui/dialog';
import { useApi, useApiMutation } from '@/lib/apps/console/queries';
import type { UserErasure } from '@/lib/control/end-users/schema';
import { ERASED } from '@/lib/domain/call/mask';

/** The button that erases the end user by whom the traces are filtered, and its dialog. */
export function EraseUser({ user }: { user: string }) {
  const t = useTranslations('endUsers');
  const [isOpen, setOpen] = useState(false);
  if (!useCan()('eraseUser') || user === ERASED) return null;
  return (
    <>
      <Button icon={Eraser} onClick={() => setOpen(true)}>
        {t('erase')}
      </Button>
      {isOpen && <EraseDialog user={user} onClose={() => setOpen(false)} />}
    </>
  );
}

function EraseDialog({ user, onClose }: { user: string; onClose: () => void }) {
  const t = useTranslations();
  const [typed, setTyped] = useState('');
  const erasure = useApiMutation('eraseUser');
  const count = useApi('eraseUser', { user, dry_run: true }, { gcTime: 0, enabled: erasure.isIdle || erasure.isError });
  if (erasure.data)
    return (
      <Dialog
        title={t('endUsers.erased', { user })}
        description={t('endUsers.erasedText', { pseudonym: erasure.data.pseudonym })}
        closeLabel={t('common.done')}
        onClose={onClose}
      >
        <Leftovers report={erasure.data} />
      </Dialog>
    );
  return (
    <Dialog title={t('endUsers.confirm', { user })} description={t('endUsers.confirmText')} onClose={onClose}>
      <Form
        onSubmit={() => erasure.mutate({ user })}
        onCancel={onClose}
        mutation={erasure}
        submit={t('endUsers.submit')}
        submitProps={{ variant: 'danger', disabled: !count.data || typed.trim() !== user.trim() }}
      >
        <Loaded query={count}>
          {(report) => (
            <>
              <p className="font-medium">{t('endUsers.count', { traces: report.traces, spans: report.spans })}</p>
              {report.approvals > 0 && <p>{t('endUsers.approvals', { count: report.approvals })}</p>}
              {report.accounts > 0 && <p>{t('accounts.erased', { count: report.accounts })}</p>}
              {report.cases.length > 0 && (
                <Notice tone="neutral" title={t('endUsers.cases', { count: report.cases.length })}>
                  <div className="max-h-32 overflow-y-auto">{bullets(report.cases.map(({ query }) => query))}</div>
                </Notice>
              )}
              <Leftovers report={report} />
            </>
          )}
        </Loaded>
        <TextField
          label={t('common.typeToConfirm', { name: user })}
          value={typed}
          onChange={({ target }) => setTyped(target.value)}
        />
      </Form>
    </Dialog>
  );
}

/** What erasing leaves for a person to do. */
function Leftovers({ report: { learnt_by, open_runs, warnings = [] } }: { report: UserErasure }) {
  const t = useTranslations('endUsers');
  const serverText = useServerText();
  const notice = (title: string, skills: string[]) =>
    skills.length > 0 && (
      <Notice tone="warn" title={title}>
        <SkillLinks names={skills} />
      </Notice>
    );
  return (
    <>
      {warnings.map(serverText).map((text) => (
        <Notice key={text} tone="warn" title={text} />
      ))}
      {notice(t('learnt'), learnt_by)}
      {notice(
        t('openRuns', { count: open_runs.length }),
        open_runs.map(({ skill }) => skill),
      )}
    </>
  );
}
