import { useMutation, useQueryClient } from '@tanstack/react-query';
import { useState } from 'react';
import { useTranslations } from 'use-intl';
import { FileField, Form, TextareaField, TextField } from '@/components/patterns/form';
import { useErrorText } from '@/components/patterns/use-error-text';
import { useServerText } from '@/components/patterns/use-server-text';
import { ServerTeamField } from '@/components/teams/team-field';
import { Badge, type Tone } from '@/components/ui/badge';
import { ButtonLink } from '@/components/ui/button';
import { Checkbox } from '@/components/ui/checkbox';
import { Dialog } from '@/components/ui/dialog';
import { ApiError, api } from '@/lib/apps/console/api';
import { type ImportedUpstream, MAX_CONFIG_CHARS } from '@/lib/control/sources/mcp/schema';
import { routes } from '@/lib/domain/console-routes';
import { describeAddress } from '@/lib/domain/skill/command-line';
import { decodeText } from '@/lib/util/decode-text';
import { ConnectButton } from './server-accounts';

const TONE_OF: Record<ImportedUpstream['status'], Tone> = {
  ready: 'accent',
  disabled: 'neutral',
  exists: 'neutral',
  invalid: 'bad',
  added: 'good',
  needs_account: 'warn',
  failed: 'bad',
};
const canBePicked = ({ status }: ImportedUpstream): boolean => ['ready', 'disabled', 'failed'].includes(status);

interface ShownConfig {
  content: string;
  team: string | null;
  servers: ImportedUpstream[];
}

/** Adds the servers of an MCP client's file. The file holds credentials, so the browser stores none of it. */
export function ImportServersDialog({ onClose }: { onClose: () => void }) {
  const t = useTranslations('serverImport');

  const [team, setTeam] = useState('');
  const [file, setFile] = useState<File>();
  const preview = useMutation({
    async mutationFn(pasted: string): Promise<ShownConfig> {
      if ((file?.size ?? pasted.length) > MAX_CONFIG_CHARS)
        throw new ApiError('too_large', 413, t('tooLarge', { size: MAX_CONFIG_CHARS / 2 ** 20 }));
      const content = file ? decodeText(new Uint8Array(await file.arrayBuffer())) : pasted;
      if (content === null) throw new ApiError('invalid_request', 400, t('notText'));
      const given = { content, team: team || null };
      return { ...given, ...(await api('importUpstreams', given)) };
    },
  });
  return (
    <Dialog title={t('title')} description={t(preview.data ? 'pickText' : 'text')} onClose={onClose}>
      {preview.data ? (
        <PickServers {...preview.data} onClose={onClose} />
      ) : (
        <Form
          onSubmit={(read) => preview.mutate(read('content'))}
          onCancel={onClose}
          mutation={preview}
          submit={t('show')}
        >
          <FileField label={t('file')} onChoose={setFile} />
          {!file && (
            <TextareaField
              label={t('paste')}
              name="content"
              className="ident min-h-32"
              spellCheck={false}
              autoComplete="off"
              placeholder='{ "mcpServers": { ... } }'
              required
            />
          )}
          <ServerTeamField value={team} onChange={setTeam} />
        </Form>
      )}
    </Dialog>
  );
}

function PickServers({ content, team, servers: shown, onClose }: ShownConfig & { onClose: () => void }) {
  const t = useTranslations();
  const [queries, errorText] = [useQueryClient(), useErrorText()];
  const [servers, setServers] = useState(shown);
  const [picked, setPicked] = useState(() => shown.filter(({ status }) => status === 'ready').map(({ id }) => id));
  const [running, setRunning] = useState<string>();
  const addition = useMutation({
    // One request each, because a program may take a minute to start.
    async mutationFn(read: (name: string) => string) {
      for (const server of servers.filter(({ id }) => picked.includes(id))) {
        const { id, missing } = server;
        const values = Object.fromEntries(missing.map((name) => [name, read(`${id} ${name}`)]));
        setRunning(id);
        const result = await api('importUpstreams', { content, team, values, pick: [id] }).then(
          (answer) => answer.servers.find((one) => one.id === id) ?? server,
          (error) => ({ ...server, status: 'failed' as const, problem: errorText(error) }),
        );
        setServers((all) => all.map((one) => (one.id === id ? result : one)));
        setPicked((ids) => ids.filter((other) => other !== id));
      }
      setRunning(undefined);
      await queries.invalidateQueries();
    },
  });
  const isDone = addition.isSuccess && !picked.length;
  return (
    <Form
      onSubmit={isDone ? onClose : addition.mutate}
      onCancel={isDone ? undefined : onClose}
      mutation={addition}
      submit={isDone ? t('common.done') : t('serverImport.add', { count: picked.length })}
      submitProps={{ disabled: !isDone && !picked.length }}
    >
      <ul className="divide-y rounded-lg border">
        {servers.map((server) => (
          <ServerItem
            key={server.id}
            server={server}
            isPicked={picked.includes(server.id)}
            isRunning={running === server.id}
            onPick={
              addition.isPending
                ? undefined
                : (on) => setPicked(on ? [...picked, server.id] : picked.filter((id) => id !== server.id))
            }
          />
        ))}
      </ul>
    </Form>
  );
}

interface ServerItemProps {
  server: ImportedUpstream;
  isPicked: boolean;
  isRunning: boolean;
  onPick?: (on: boolean) => void;
}

function ServerItem({ server, isPicked, isRunning, onPick }: ServerItemProps) {
  const { id, name, name_in_file, status, address, stores, missing, problem, notes, review_id } = server;
  const t = useTranslations('serverImport');
  const serverText = useServerText();
  const remarks = [
    ...(name === name_in_file ? [] : [t('renamed', { name: name_in_file })]),
    ...(stores.length && status !== 'exists' ? [t('stores', { names: stores.join(', ') })] : []),
    ...notes.map(serverText),
  ];
  return (
    <li className="space-y-1.5 px-3 py-2.5 wrap-anywhere">
      <div className="flex items-center justify-between gap-2">
        <Checkbox
          label={name}
          checked={isPicked}
          disabled={!onPick || !canBePicked(server)}
          onChange={({ target }) => onPick?.(target.checked)}
        />
        <Badge tone={isRunning ? 'neutral' : TONE_OF[status]}>{t(`status.${isRunning ? 'running' : status}`)}</Badge>
      </div>
      {address && (
        <p className="ident rounded-md bg-sunken px-2 py-1.5 whitespace-pre-wrap">
          {describeAddress(address).join('\n')}
        </p>
      )}
      {remarks.length > 0 && <p className="text-xs text-muted">{remarks.join(' ')}</p>}
      {problem && <p className="text-xs text-bad">{serverText(problem)}</p>}
      {isPicked &&
        missing.map((secret) => (
          <TextField
            key={secret}
            label={secret}
            hint={t('missing')}
            name={`${id} ${secret}`}
            type="password"
            autoComplete="new-password"
            required
          />
        ))}
      {review_id && (
        <ButtonLink size="small" href={routes.review(review_id)}>
          {t('review')}
        </ButtonLink>
      )}
      {status === 'needs_account' && <ConnectButton name={name} />}
    </li>
  );
}
