export { acceptLink, changePassword, removeExpiredSessionsAndLinks } from './accounts';
export { Keyring } from './keyring';
export { createKey, getKey, listKeys, revokeKey } from './keys';
export { issueLink, listInvitations, previewLink, revokeInvitation } from './links';
export { hasAdmin, issueResetLink, listPeople, removePerson, setRole } from './people';
export { openSessions, type Session, type Sessions } from './sessions';
export { createTeam, listTeams, setMember } from './teams';
