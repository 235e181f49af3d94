"""The process that runs one version of a Python skill. It speaks the protocol of lib/features/runners/protocol.ts."""
