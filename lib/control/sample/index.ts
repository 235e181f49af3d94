export { removeSample, sampleProgress, startSample } from './lifecycle';
export { sendSampleConversations } from './live';
