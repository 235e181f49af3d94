import type { PropsWithChildren } from 'react';
import { useTranslations } from 'use-intl';
import { bullets } from '@/components/patterns/facts';
import { formatBytes } from '@/components/patterns/format';
import { Loaded } from '@/components/patterns/loaded';
import { Notice } from '@/components/patterns/notice';
import { useNames } from '@/components/patterns/use-names';
import { ValueDiff } from '@/components/patterns/value-diff';
import { McpListingDiff } from '@/components/skills/mcp-listing';
import { Badge } from '@/components/ui/badge';
import { Disclosure } from '@/components/ui/disclosure';
import { useApi } from '@/lib/apps/console/queries';
import type { FileContent, SkillDiff } from '@/lib/control/registry/schema';
import { Findings } from './findings';

interface VersionPair {
  name: string;
  /** Null compares with nothing. */
  from: string | null;
  to: string;
}

const OPEN_FILES = 3;
/** One stray byte must not hide such a file from its reviewer, since an agent or a shell still reads the rest. */
const TEXT_FILE = /\.(md|txt|ya?ml|json|sh|py|[cm]?[jt]s)$/i;

export function VersionDiff({ withLint, ...pair }: VersionPair & { withLint?: boolean }) {
  const t = useTranslations('diff');
  const diff = useApi('getDiff', { ...pair, from: pair.from ?? undefined });
  return (
    <Loaded query={diff}>
      {(loaded) => (
        <div className="space-y-3">
          {withLint && <Findings findings={loaded.findings.filter(({ strong }) => strong)} />}
          <DiffView diff={loaded} />
          {loaded.files.map((file) => (
            <Disclosure
              key={file.path}
              startOpen={loaded.files.length <= OPEN_FILES}
              summary={
                <>
                  <span className="ident">{file.path}</span> <Badge>{t(`files.${file.change}`)}</Badge>{' '}
                  {file.executable !== undefined && (
                    <Badge tone="warn">{t(file.executable ? 'files.executable' : 'files.notExecutable')}</Badge>
                  )}
                </>
              }
            >
              <FileChange {...pair} {...file} />
            </Disclosure>
          ))}
          {loaded.fields.length + loaded.files.length === 0 && <p className="text-muted">{t('same')}</p>}
          {withLint && <Findings findings={loaded.findings.filter(({ strong }) => !strong)} />}
        </div>
      )}
    </Loaded>
  );
}

/** A list of texts reads best with one on each line. */
const readable = (value: unknown): unknown =>
  Array.isArray(value) && value.every((item) => typeof item === 'string') ? value.join('\n') : value;

export function DiffView({ diff }: { diff: SkillDiff }) {
  const t = useTranslations('diff');
  const fieldName = useNames('fields');
  const { risks, breaking, breaks, fields } = diff;
  return (
    <>
      {breaking && (
        <Notice tone="warn" title={t('breaking')}>
          {breaks.length > 0 && t('breaks', { names: breaks.join(', ') })}
        </Notice>
      )}
      {risks.length > 0 && (
        <Notice tone="warn" title={t('doesMore')}>
          {bullets(risks.map(({ kind, value }) => t(`risks.${kind}`, { value })))}
        </Notice>
      )}
      {fields.map(({ field, before, after }) => {
        if (field === 'mcp') return <McpListingDiff key={field} before={before} after={after} />;
        const [was, is] = [readable(before), readable(after)];
        const change = (
          <ValueDiff
            key={field}
            label={fieldName(field)}
            before={was}
            after={is}
            prose={typeof (is ?? was) === 'string'}
          />
        );
        if ((field !== 'parameters' && field !== 'returns') || diff[field].length === 0) return change;
        return (
          <SchemaChanges key={field} field={fieldName(field)} changes={diff[field]}>
            {change}
          </SchemaChanges>
        );
      })}
    </>
  );
}

function SchemaChanges({
  field,
  changes,
  children,
}: PropsWithChildren<{ field: string; changes: SkillDiff['parameters'] }>) {
  const t = useTranslations('diff');
  return (
    <div className="overflow-clip rounded-lg border">
      <p className="ident bg-canvas px-3 py-1.5 text-muted">{field}</p>
      <div className="space-y-1.5 px-3 py-2">
        <ul className="list-disc space-y-1 pl-4 wrap-anywhere marker:text-muted">
          {changes.map(({ path, kind, detail, breaking }) => (
            <li key={path + kind + detail}>
              {t(`schema.${kind}`, { path: path || field, detail })}{' '}
              {breaking && <Badge tone="warn">{t('breaksCallers')}</Badge>}
            </li>
          ))}
        </ul>
        <Disclosure summary="JSON Schema" summaryClassName="text-muted">
          {children}
        </Disclosure>
      </div>
    </div>
  );
}

function FileChange({ name, from, to, path, change }: VersionPair & SkillDiff['files'][number]) {
  const t = useTranslations('skill');
  const before = useApi('getSkillFile', change === 'added' || !from ? null : { name, path, version: from });
  const after = useApi('getSkillFile', change === 'removed' ? null : { name, path, version: to });
  function textOf(file?: FileContent): string | undefined {
    if (file?.encoding !== 'base64') return file?.content;
    if (!TEXT_FILE.test(path)) return `${t('binary')} (${formatBytes(file.size)})`;
    return new TextDecoder().decode(Uint8Array.from(atob(file.content), (byte) => byte.charCodeAt(0)));
  }
  const unfinished = [before, after].find((side) => side.isLoading || side.error);
  return (
    <Loaded query={unfinished ?? (before.data ? before : after)}>
      {() => <ValueDiff label={path} before={textOf(before.data)} after={textOf(after.data)} />}
    </Loaded>
  );
}
