'use client';

import { parseAsString, useQueryStates } from 'nuqs';
import { useTranslations } from 'use-intl';
import { Loaded } from '@/components/patterns/loaded';
import { Page } from '@/components/patterns/page';
import { Permitted } from '@/components/shell/session';
import { NoSuchSkill } from '@/components/skills/no-skills';
import { useApi } from '@/lib/client/queries';
import { routes } from '@/lib/client/routes';
import { Editor } from './editor';

/** The address holds the version, so if stable moves meanwhile the server merges against what was on screen. */
const parsers = { skill: parseAsString, from: parseAsString };

export function EditorPage() {
  const t = useTranslations('editor');
  const [{ skill, from }] = useQueryStates(parsers);
  return (
    <Page
      title={t(skill ? 'edit' : 'create')}
      parent={skill ? { href: routes.skill(skill), label: skill } : undefined}
      lead={t('lead')}
    >
      <Permitted to="propose">{skill && from ? <Existing name={skill} from={from} /> : <Editor />}</Permitted>
    </Page>
  );
}

function Existing({ name, from }: { name: string; from: string }) {
  const start = useApi('getVersion', { name, version: from });
  return (
    <Loaded query={start} missing={<NoSuchSkill name={name} />}>
      {(loaded) => <Editor key={`${name} ${loaded.version}`} start={loaded} />}
    </Loaded>
  );
}
