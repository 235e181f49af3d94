import fs from 'node:fs';
import path from 'node:path';
import { zipSync } from 'fflate';
import { afterEach, beforeEach, describe, expect, it, vi } from 'vitest';
import { makeFolder, writeFiles } from '@/lib/testing/files';
import { readState } from './state';
import { SyncedFolder } from './synced-folder';

/** Once `left` reaches 0, every step that changes the disk fails, as if the process had died there. */
const disk = vi.hoisted(() => {
  const state = { left: Number.POSITIVE_INFINITY, canSwap: true };
  const mortal =
    (step) =>
    (...args) => {
      if (state.left-- <= 0) throw new Error('killed');
      return step(...args);
    };
  return Object.assign(state, { mortal });
});
vi.mock('node:fs', async (original) => {
  const real = (await original()).default;
  const steps = ['renameSync', 'writeFileSync', 'rmSync', 'mkdirSync'].map((name) => [name, disk.mortal(real[name])]);
  const mocked = { ...real, ...Object.fromEntries(steps) };
  return { ...mocked, default: mocked };
});
vi.mock('fs-native-extensions', async (original) => {
  const { swapSync } = (await original()).default;
  return {
    swapSync: disk.mortal((from, to) => {
      if (!disk.canSwap) throw new Error('not supported');
      swapSync(from, to);
    }),
  };
});
beforeEach(() => void vi.spyOn(console, 'log').mockImplementation(() => {}));
afterEach(() => void Object.assign(disk, { left: Number.POSITIVE_INFINITY, canSwap: true }));

const open = (dir) => new SyncedFolder(dir, readState(dir) ?? { url: '', subject: '', skills: new Map() });
const archive = (files) =>
  Buffer.from(zipSync(Object.fromEntries(files.map(([name, text]) => [name, Buffer.from(text)]))));
const install = (dir, version, files = ['SKILL.md', 'more/notes.md']) =>
  open(dir).install('one', archive(files.map((name) => [name, version])), { version, digest: version });
const texts = (dir) =>
  fs
    .readdirSync(dir, { recursive: true })
    .filter((file) => file.endsWith('.md'))
    .sort()
    .map((file) => fs.readFileSync(path.join(dir, file), 'utf8'));
async function withFirstVersion() {
  const dir = makeFolder();
  fs.mkdirSync(path.join(dir, '.skillops/work'), { recursive: true });
  await install(dir, 'old');
  return dir;
}

describe.each([true, false])('where names can be exchanged: %s', (canSwap) => {
  it.each([
    ['an update', false, (dir) => install(dir, 'new'), ['new', 'new']],
    ['an update of an edited skill', true, (dir) => install(dir, 'new'), ['mine', 'old', 'new', 'new']],
    ['a removal', false, async (dir) => open(dir).remove('one'), []],
    ['a removal of an edited skill', true, async (dir) => open(dir).remove('one'), ['mine', 'old']],
  ])('%s that is killed at any step loses nothing', async (_, isEdited, act, atEnd) => {
    let steps = 0;
    for (let wasKilled = true; wasKilled; steps++) {
      const dir = await withFirstVersion();
      if (isEdited) writeFiles(dir, { 'one/SKILL.md': 'mine' });
      const [skill, before] = [path.join(dir, 'one'), texts(dir)];
      Object.assign(disk, { left: steps, canSwap });
      wasKilled = await act(dir).then(
        () => false,
        () => true,
      );
      disk.left = Number.POSITIVE_INFINITY;
      if (!canSwap) open(dir).recover();
      if (atEnd.includes('new') || fs.existsSync(skill)) expect([before, ['new', 'new']]).toContainEqual(texts(skill));
      open(dir).recover();
      await act(dir);
      expect(texts(dir)).toEqual(atEnd);
    }
    expect(steps).toBeGreaterThan(4);
  });
});

it('refuses an archive that leads outside its folder, and keeps the skill', async () => {
  const dir = await withFirstVersion();
  await expect(install(dir, 'new', ['SKILL.md', '../../out.md'])).rejects.toThrow('invalid relative path');
  expect(texts(dir)).toEqual(['old', 'old']);
});
