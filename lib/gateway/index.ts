export { Catalogue, type CatalogueEntry, PENDING_PROPOSALS } from './catalogue';
export type { ProposedVersions } from './context';
export { Gateway } from './gateway';
export { McpConnection } from './runtimes/mcp/connection';
export { McpServers } from './runtimes/mcp/mcp';
export { mockRuntime } from './runtimes/stand-in';
export { Spool } from './spool';
export { checkInput, resultSchemaFaults } from './validation/checks';
export { findVersion, readVersion, versionOf } from './versions';
