CREATE TABLE "secrets" (
  "id" TEXT NOT NULL,
  "name" TEXT NOT NULL,
  "team" TEXT,
  "value" TEXT NOT NULL,
  "updated_at" TIMESTAMPTZ(3) NOT NULL,
  "updated_by" TEXT NOT NULL,
  CONSTRAINT "secrets_pkey" PRIMARY KEY ("id")
);

ALTER TABLE "install" ADD COLUMN "secret_key_id" TEXT;
ALTER TABLE "leases" ADD COLUMN "secret_key_ids" TEXT[] DEFAULT ARRAY[]::TEXT[];
