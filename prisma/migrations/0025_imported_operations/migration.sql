ALTER TABLE "sources" ADD COLUMN "operation" JSONB;
