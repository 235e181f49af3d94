export { Account, RefreshFailed, TokenRefused } from './account';
export { AccountRequired, Accounts } from './accounts';
export {
  type AdminOfLink,
  createLink,
  findLink,
  finishSignIn,
  linkGone,
  removeExpiredLinks,
  startSignIn,
} from './links';
export { discover, type OAuthServer } from './oauth';
export { type AccountParts, deleteAccounts, NO_USER, revokeTokens, saveAccount } from './rows';
