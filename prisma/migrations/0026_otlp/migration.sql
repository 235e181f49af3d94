CREATE TABLE "otel_traces" (
    "id" TEXT NOT NULL,
    "calls" TEXT NOT NULL,
    "sealed" TEXT,
    "users" TEXT[],
    "changed_at" TIMESTAMPTZ(3) NOT NULL,
    "check_at" TIMESTAMPTZ(3),

    CONSTRAINT "otel_traces_pkey" PRIMARY KEY ("id")
);

CREATE INDEX "otel_traces_changed_at_idx" ON "otel_traces"("changed_at");

CREATE INDEX "otel_traces_check_at_idx" ON "otel_traces"("check_at") WHERE (check_at IS NOT NULL);

CREATE TABLE "seen_tools" (
    "team" TEXT NOT NULL,
    "name" TEXT NOT NULL,
    "description" TEXT NOT NULL,
    "parameters" JSON,
    "inferred" BOOLEAN NOT NULL,
    "caller" TEXT NOT NULL,
    "seen_at" TIMESTAMPTZ(3) NOT NULL,

    CONSTRAINT "seen_tools_pkey" PRIMARY KEY ("team","name")
);
