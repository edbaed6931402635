-- A Discourse connector's file, as release 8b750e8 wrote it. Never regenerate it.
PRAGMA user_version = 1;
BEGIN TRANSACTION;
CREATE TABLE actions (post TEXT UNIQUE, remove BOOLEAN NOT NULL, why TEXT NOT NULL);
INSERT INTO "actions" VALUES('forum.example/p/3',0,'fopu: it may break the rules (score 0.90).');
CREATE TABLE notes (name TEXT PRIMARY KEY, value TEXT NOT NULL);
INSERT INTO "notes" VALUES('place','{"start":0,"read":3,"highest":3,"post_laps":{},"reviews":{"new":{"at":"2001-09-09T01:47:10Z","passed":1}}}');
INSERT INTO "notes" VALUES('progress','{"since":0.0,"acting_since":null,"through":1798629479.466895,"last_round":1798629479.466895,"counts":{"report":2,"verdict":1,"post":4}}');
CREATE TABLE records (post TEXT PRIMARY KEY, record TEXT NOT NULL) WITHOUT ROWID;
INSERT INTO "records" VALUES('forum.example/p/1','{"created":1000000000.0,"revisions":[{"at":1000000000.0,"digest":"0d0a63daf71de011","id":"forum.example/p/1","reported":true,"judged":true}],"revisions_sent":1,"reports_seen":["144915c0df6069a2"],"verdict":{"post":"forum.example/p/1","at":1000000020.0,"upheld":true,"moderator":"forum.example/users/2"},"verdict_sent":true}');
INSERT INTO "records" VALUES('forum.example/p/2','{"created":1000000001.0,"revisions":[{"at":1000000001.0,"digest":"12544923e06ed458","id":"forum.example/p/2","reported":true},{"at":1000000040.0,"digest":"1e991a5dc8ac3f7c","id":"forum.example/p/2#2"}],"revisions_sent":2,"reports_seen":["ecb35b24ea9f9f55"]}');
INSERT INTO "records" VALUES('forum.example/p/3','{"created":1000000002.0,"revisions":[{"at":1000000002.0,"digest":"1a79a7c1eade7dda","id":"forum.example/p/3"}],"revisions_sent":1}');
COMMIT;
