ALTER TABLE "reviews" ADD COLUMN "estimate" JSONB;
