'use client';

export { CrashPage as default } from '@/components/shell/dead-ends';
