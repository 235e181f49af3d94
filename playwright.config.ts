import { defineConfig } from '@playwright/test';

export default defineConfig({
  testDir: 'e2e',
  // One server serves most tests, and a second worker would start another.
  workers: 1,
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
