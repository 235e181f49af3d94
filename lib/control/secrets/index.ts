export { changeKey } from './change-key';
export { removeSecret, setSecret } from './changes';
export { loadSecrets } from './load';
export { listSecrets, type SecretsContext } from './queries';
