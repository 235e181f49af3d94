import { readdirSync } from 'node:fs';
import { defineConfig } from '@playwright/test';
import { optimiseLess } from './lib/testing/optimise-less';

// Each worker reads this file too.
optimiseLess();

const LONGEST_FIRST = ['appearance', 'journeys', 'release'].map((name) => `${name}.spec.ts`);
const specs = new Set([...LONGEST_FIRST, ...readdirSync('e2e').filter((file) => file.endsWith('.spec.ts'))]);

export default defineConfig({
  testDir: 'e2e',
  globalSetup: './lib/testing/global-setup.ts',
  // A project gets a new worker, and so a server, which keeps one file's changes out of another's tests.
  projects: [...specs].map((file) => ({ name: file.replace('.spec.ts', ''), testMatch: file })),
  workers: 2,
  timeout: 120_000,
  expect: { timeout: 20_000 },
  forbidOnly: true,
  reporter: 'list',
  use: {
    launchOptions: { executablePath: process.env.CHROMIUM_PATH },
    viewport: { width: 1440, height: 900 },
    locale: 'en-US',
    actionTimeout: 20_000,
    screenshot: 'only-on-failure',
  },
});
