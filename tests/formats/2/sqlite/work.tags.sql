BEGIN TRANSACTION;
CREATE TABLE alembic_version (
	version_num VARCHAR(32) NOT NULL, 
	CONSTRAINT alembic_version_pkc PRIMARY KEY (version_num)
);
INSERT INTO "alembic_version" VALUES('tags_2');
INSERT INTO "alembic_version" VALUES('shell_1');
CREATE TABLE cancels (
	tag TEXT NOT NULL, 
	data BLOB NOT NULL, 
	PRIMARY KEY (tag)
);
CREATE TABLE feed (
	"key" TEXT NOT NULL, 
	data BLOB NOT NULL, 
	PRIMARY KEY ("key")
);
CREATE TABLE leader (
	name TEXT NOT NULL, 
	data BLOB NOT NULL, 
	PRIMARY KEY (name)
);
INSERT INTO "leader" VALUES('tags',X'97A47461677301CB41DAD274800000000100B06235373262306638366334323435333602');
CREATE TABLE lifted (
	"key" TEXT NOT NULL, 
	data BLOB NOT NULL, 
	PRIMARY KEY ("key")
);
CREATE TABLE members (
	"key" TEXT NOT NULL, 
	live TEXT, 
	data BLOB NOT NULL, 
	PRIMARY KEY ("key")
);
INSERT INTO "members" VALUES('user:7
unique','user:7',X'94AD757365723A370A756E69717565A6757365723A370303');
CREATE TABLE outbox (
	number BIGINT NOT NULL, 
	data BLOB NOT NULL, 
	PRIMARY KEY (number)
);
CREATE TABLE tags (
	tag TEXT NOT NULL, 
	rank TEXT NOT NULL, 
	data BLOB NOT NULL, 
	PRIMARY KEY (tag)
);
INSERT INTO "tags" VALUES('user:7','09999999999999999user:7',X'92A6757365723A3701');
CREATE TABLE timers (
	"key" TEXT NOT NULL, 
	at DOUBLE NOT NULL, 
	data BLOB NOT NULL, 
	PRIMARY KEY ("key")
);
CREATE INDEX members_by_live ON members (live, "key") WHERE live IS NOT NULL;
CREATE INDEX tags_by_rank ON tags (rank);
CREATE INDEX timers_by_at ON timers (at);
COMMIT;
