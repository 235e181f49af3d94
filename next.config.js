/** @type {import('next').NextConfig} */
export default {
  poweredByHeader: false,
  devIndicators: false,
  // The address that `npm run dev` prints; Next allows only localhost by itself.
  allowedDevOrigins: ['127.0.0.1'],
  // `npm run typecheck` does this, so a first start need not wait for it.
  typescript: { ignoreBuildErrors: true },
  // Next would otherwise write an AGENTS.md into the checkout.
  agentRules: false,
  experimental: {
    agentUpgrade: false,
    // The package leaves these maps out. In a checkout they would slow the build, and the server would parse them all.
    turbopackSourceMaps: process.env.NODE_ENV !== 'production',
    // CI builds once, so nothing would read the cache.
    turbopackFileSystemCacheForBuild: !process.env.CI,
  },
  turbopack: { root: import.meta.dirname },
};
