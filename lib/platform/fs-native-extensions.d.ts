// Version 1.6 brings its own types, but crashes Node 20 as it loads.
declare module 'fs-native-extensions' {
  export function swapSync(from: string, to: string): void;
  export function tryLock(descriptor: number): boolean;
  export function waitForLockSync(descriptor: number): void;
}
