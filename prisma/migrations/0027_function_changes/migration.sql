CREATE TABLE "function_changes" (
    "skill" TEXT NOT NULL,
    "hash" TEXT NOT NULL,
    "caller_id" TEXT NOT NULL,
    "caller" TEXT NOT NULL,
    "at" TIMESTAMPTZ(3) NOT NULL,

    CONSTRAINT "function_changes_pkey" PRIMARY KEY ("skill","hash")
);

CREATE INDEX "function_changes_at_idx" ON "function_changes"("at");
