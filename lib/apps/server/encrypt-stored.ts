import type { Services } from '@/lib/api/services';
import { sensitiveSkills } from '@/lib/domain/skill/sensitive';
import { encryptStoredRuns } from '@/lib/gateway/runtimes/flow';
import { encryptStoredWebhooks } from '@/lib/observe/alerts';
import { checkKeyIsKnown } from '@/lib/platform/secret-key';

/**
 * Gives the work of a background task. As soon as every server has the key, it encrypts what was stored without one. It
 * does so again for a skill that comes to handle sensitive values.
 */
export function storedDataEncrypter(services: Services): () => Promise<void> {
  const { db, encryption, catalogue, idempotencyStore, approvalStore } = services;
  const done = new Set<string>();
  let checked: unknown;
  return async () => {
    if (!encryption.encryptsShared) {
      done.clear();
      checked = undefined;
      // Encrypting starts in the next run. By then, the writes that began without the key have been stored.
      return checkKeyIsKnown(db, encryption);
    }
    const { skills } = catalogue;
    if (skills === checked) return;
    if (!checked) await encryptStoredWebhooks(db, encryption);
    const names = sensitiveSkills(skills).filter((name) => !done.has(name));
    if (names.length) {
      await idempotencyStore.encryptStoredAnswers(names);
      await encryptStoredRuns(db, encryption, names);
      await approvalStore.encryptStored(names);
    }
    for (const name of names) done.add(name);
    checked = skills;
  };
}
