import { defineConfig } from 'vitest/config';

export default defineConfig({
  resolve: { alias: { '@': import.meta.dirname } },
  test: {
    include: ['{lib,components}/**/*.test.ts'],
    globalSetup: 'lib/testing/global-setup.ts',
    // Tests start real servers and runners, often on two busy cores.
    testTimeout: 90_000,
    hookTimeout: 120_000,
    maxWorkers: 2,
    expect: { poll: { timeout: 20_000 } },
  },
});
