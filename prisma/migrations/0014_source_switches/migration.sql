-- Each column may be null, because the previous release inserts whole rows without them.
ALTER TABLE "sources" ADD COLUMN "enabled" BOOLEAN,
  ADD COLUMN "requested" BOOLEAN,
  ADD COLUMN "manifest" TEXT,
  ADD COLUMN "has_tests" BOOLEAN;

-- This switches nothing. It asks an operator about the skills that have already left the folder.
UPDATE "sources" SET "requested" = false WHERE "gone";
