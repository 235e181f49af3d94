import { defineConfig } from '@playwright/test';

export default defineConfig({
  testDir: 'e2e',
  // Each has a server of its own.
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
