-- A stop that is kept waiting raises this. Unlike a row, a sequence takes no lock and is seen without a commit.
CREATE SEQUENCE "stop_signal";
