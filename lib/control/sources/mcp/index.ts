export { createAccountLink, finishAccountLink, previewAccountLink, startAccountLink } from './account-links';
export { listAccounts, removeAccount, revokeAccounts } from './accounts';
export { importUpstreams } from './import';
export { addUpstream, checkUpstream, checkUpstreams, listUpstreams, removeUpstream } from './upstreams';
