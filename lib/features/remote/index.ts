export { Remotes } from './remotes';
export { addUpstream, checkUpstream, checkUpstreams, listUpstreams, removeUpstream } from './upstreams';
