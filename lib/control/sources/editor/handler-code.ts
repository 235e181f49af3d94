import { isUtf8 } from 'node:buffer';
import { maskFile, type RegistryContext, storeBlobs } from '@/lib/control/registry';
import { MASK } from '@/lib/domain/call/mask';
import { codeFiles } from '@/lib/domain/skill/content';
import { type Handler, handlerSchema, type SkillContent } from '@/lib/domain/skill/definition';
import { contentOf, sha256 } from '@/lib/domain/skill/digest';
import { findVersion, versionOf } from '@/lib/gateway';
import type { Transaction } from '@/lib/platform/db';
import { msg } from '@/lib/util/message';
import { refuseField } from '@/lib/util/reasons';
import type { EditStart, HandlerCode, HandlerLanguage } from './schema';

export const DEFAULT_HANDLERS: Record<HandlerLanguage, Handler> = {
  python: handlerSchema.parse({ runtime: 'python', entry: 'handler.py', import_roots: ['.'] }),
  typescript: handlerSchema.parse({ runtime: 'node', entry: 'handler.ts' }),
};

/**
 * A version's handler, if the console owns it: it is the only file of code, and no skills folder or push supplies the
 * skill. Its secrets are masked.
 */
async function editableHandler(
  db: Transaction,
  content: SkillContent,
): Promise<(HandlerCode & { entry: string; isMasked: boolean }) | null> {
  const { name, handler, folder } = content.definition;
  const [file, another] = Object.values(codeFiles(content));
  if (!handler || handler.module || folder !== '.' || !file || another) return null;
  if (await db.source.count({ where: { skillName: name, gone: false } })) return null;
  const { bytes } = await db.blob.findUniqueOrThrow({ where: { hash: file.hash } });
  if (!isUtf8(bytes)) return null;
  const shown = maskFile(content, bytes);
  return {
    language: handler.runtime === 'python' ? 'python' : 'typescript',
    code: Buffer.from(shown).toString(),
    entry: handler.entry,
    isMasked: shown !== bytes,
  };
}

export async function getEditStart(
  { db, catalogue }: RegistryContext,
  { name, version }: { name: string; version: string },
): Promise<EditStart> {
  const row = await findVersion(db, name, version);
  const owned = await editableHandler(db, versionOf(row));
  const proposal = await db.proposal.findFirst({
    where: { versionId: row.id },
    orderBy: { review: { createdAt: 'desc' } },
  });
  const isStable = catalogue.skills.get(name)?.stable?.version === version;
  return {
    handler: owned && { language: owned.language, code: owned.code },
    review_id: isStable ? null : (proposal?.reviewId ?? null),
  };
}

/** A version with `written` in place of its handler. `storeHandler` stores the new file. */
export async function withHandler(
  db: Transaction,
  content: SkillContent,
  written: HandlerCode | undefined,
): Promise<SkillContent> {
  if (!written) return content;
  const { language, code } = written;
  const old = await editableHandler(db, content);
  if (!old) refuseField('handler', msg('skill.code_not_editable'));
  // A program that reads the code and sends it back has not changed a secret that it was never shown.
  if (language === old.language && code === old.code) return content;
  if (old.isMasked && code.includes(MASK)) refuseField('handler', msg('skill.masked_secret_in_code'));

  const isSameLanguage = language === old.language;
  const handler = isSameLanguage ? content.definition.handler : DEFAULT_HANDLERS[language];
  const { [old.entry]: _, ...others } = content.files;
  const file = { hash: sha256(code), size: Buffer.byteLength(code) };
  return contentOf(
    { ...content.definition, handler },
    isSameLanguage ? { ...content.files, [old.entry]: file } : { ...others, [DEFAULT_HANDLERS[language].entry]: file },
  );
}

export async function storeHandler(db: Transaction, written: HandlerCode | undefined): Promise<void> {
  if (!written) return;
  const hash = sha256(written.code);
  await storeBlobs(db, [hash], new Map([[hash, Buffer.from(written.code)]]));
}
