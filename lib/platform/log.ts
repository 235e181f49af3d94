/** Tells the operator of a fault that the server works around. */
export function warn(message: string): void {
  console.error(`${new Date().toISOString()} ${message}`);
}

/** The last line of an error, which is where Prisma puts the cause. */
export function causeOf(error: unknown): string {
  const first = error instanceof AggregateError ? error.errors[0] : error;
  return (first instanceof Error ? first.message : String(first)).trim().split('\n').at(-1) ?? '';
}
