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
  experimental: { agentUpgrade: false },
  turbopack: { root: import.meta.dirname },
};
