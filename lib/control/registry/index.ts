export { blobReader, fileHashesOf, missingBlobs, removeUnusedBlobs, storeBlobs, uploadBlobs } from './blobs';
export type { RegistryContext } from './context';
export { saveImportedOperations } from './imported-operations';
export { mayVouchFor, missingServers, requireServerConsent, requireServers, SERVING } from './mcp-servers';
export { getSkill, getSwitches, listProblems, listSkills, offeredVersions } from './queries';
export { findVersions, readVersions } from './read-versions';
export {
  clearFolderGone,
  filterUnseen,
  markSeen,
  markUnseen,
  type SourceOrigin,
  saveTested,
  setMergeBases,
  untestedVersions,
  updateFolderGone,
  updatePushedManifests,
} from './source-state';
export {
  type NumberedContent,
  revertStableVersion,
  setAllVersionsStable,
  setEnabled,
  setStableVersions,
  storeVersions,
} from './store';
export { applyEnabledFlags, enableAtFirstRelease, listSwitchRequests } from './switch-requests';
export { resetBreakers, switchSkills, updateSkill } from './switches';
export { assignNewSkills, dependenciesIn, moveSkills, shareDependencies, stopSharingWith } from './teams';
export { diffOf, getDiff, getSkillFile, getVersion, listVersions, maskFile } from './versions';
