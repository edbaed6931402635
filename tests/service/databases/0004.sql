-- A database of revision 0004 with synthetic posts, dumped without its model file. Never edit it.
PRAGMA foreign_keys=OFF;
BEGIN TRANSACTION;
CREATE TABLE actions (
	"key" INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT,
	at DOUBLE NOT NULL,
	actor TEXT NOT NULL,
	kind TEXT NOT NULL,
	subject TEXT,
	detail JSON NOT NULL
);
INSERT INTO actions VALUES(1,1798319536.4188175201,'(no key)','key_issued','reviewer','{"admin": false}');
INSERT INTO actions VALUES(2,1798319536.4327948093,'(no key)','term_added','heist','{"list": "review"}');
INSERT INTO actions VALUES(3,1798319536.4461877345,'(no key)','thresholds',NULL,'{"before": [], "after": [{"reason": null, "review": null, "hide": {"kind": "score", "value": 0.9}}]}');
INSERT INTO actions VALUES(4,1798319536.459474802,'(no key)','verdict','plain','{"upheld": false, "reason": null}');
CREATE TABLE alembic_version (
	version_num VARCHAR(32) NOT NULL,
	CONSTRAINT alembic_version_pkc PRIMARY KEY (version_num)
);
INSERT INTO alembic_version VALUES('0004');
CREATE TABLE audits (
	version INTEGER NOT NULL,
	created DOUBLE NOT NULL,
	report JSON NOT NULL,
	PRIMARY KEY (version)
);
INSERT INTO audits VALUES(1,1798192369.5576217174,'{"rows": 2, "reports": 1, "labelled": 1, "hidden": 1, "tolerance": 0.05, "overall": {"flag_rate": {"estimate": 0.0, "low": 0.0, "high": 0.72223}, "precision": {"estimate": null, "low": null, "high": null}, "tpr": {"estimate": null, "low": null, "high": null}, "fpr": {"estimate": null, "low": null, "high": null}, "prevalence": {"estimate": null, "low": null, "high": null}, "report_rate": {"estimate": null, "low": null, "high": null}}, "groups": {"north": {"rows": 1, "reports": 0, "verdict": "cannot tell", "reason": "The reports cannot show which rows are positive.", "rates": {"flag_rate": {"estimate": 0.0, "low": 0.0, "high": 0.83488}, "tpr": {"estimate": null, "low": null, "high": null}, "fpr": {"estimate": null, "low": null, "high": null}}, "gaps": {"flag_rate": {"estimate": 0.0, "low": -0.66362, "high": 0.64929}, "tpr": {"estimate": null, "low": null, "high": null}, "fpr": {"estimate": null, "low": null, "high": null}}}}, "notices": [], "assumptions": ["Nearly all of a group''s highest-scored rows are truly positive, so the share of them that was reported shows the group''s report rate. If the model gives its top scores to a group''s harmless rows, the FPR gap reads too low.", "Within a group, blatant and subtle positives are reported about equally often. If blatant ones are reported more, TPR is recall among reported rows, and FPR reads high.", "The share of positives rises smoothly with the score.", "False reports fall evenly on a group''s harmless rows. Reports of the lowest-scored rows may be false or may be missed positives; the intervals allow for both.", "The reviewers are right, and which rows were labelled depends only on score, group, report and the recorded chances, not on what the rows say.", "The model was not trained on these rows, and they resemble the rows it will meet."]}');
CREATE TABLE cases (
	post INTEGER NOT NULL,
	queue TEXT NOT NULL,
	rank DOUBLE NOT NULL, card BIGINT DEFAULT '0' NOT NULL,
	PRIMARY KEY (post, queue)
);
INSERT INTO cases VALUES(3,'hidden',1842515611.0,-3);
CREATE TABLE claims (
	post INTEGER NOT NULL,
	seat TEXT NOT NULL,
	moderator TEXT NOT NULL,
	until DOUBLE NOT NULL,
	PRIMARY KEY (post)
);
CREATE TABLE connectors (
	name TEXT NOT NULL,
	heard DOUBLE NOT NULL,
	heartbeat JSON NOT NULL,
	PRIMARY KEY (name)
);
INSERT INTO connectors VALUES('forum',1798319536.7327625751,'{"name": "forum", "platform": "discourse", "mode": "watch", "backfilling": false, "problem": null, "lag_seconds": null, "counts": {"post": 0, "report": 0, "verdict": 0, "delete": 0, "flag": 0, "removal": 0, "refusal": 0}}');
CREATE TABLE events (
	"key" INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT,
	post_id TEXT NOT NULL,
	kind TEXT NOT NULL,
	token TEXT NOT NULL,
	received DOUBLE NOT NULL,
	happened DOUBLE NOT NULL,
	counted BOOLEAN NOT NULL, reason TEXT,
	CONSTRAINT events_once UNIQUE (post_id, kind, token)
);
INSERT INTO events VALUES(1,'reported','report','11bd3ab898929731af66ef47',1798192367.7218050956,1798192367.7218050956,1,NULL);
INSERT INTO events VALUES(2,'reported','uphold','',1798192367.7218050956,1798192367.7218050956,1,NULL);
INSERT INTO events VALUES(3,'hidden','hide','',1798192367.7218050956,1798192367.7218050956,1,NULL);
INSERT INTO events VALUES(4,'deleted','delete','',1798192367.7218050956,1798192367.7218050956,1,NULL);
INSERT INTO events VALUES(5,'plain','dismiss','1798319536.455711',1798319536.4563193321,1798319536.4557108879,1,NULL);
INSERT INTO events VALUES(6,'author:d305a2ab776d895d507c781d','delete_author','',1798621467.2014594077,1798621467.2014594077,1,NULL);
INSERT INTO events VALUES(7,'waiting','replace','waiting#edit-45deb60bad1d',1798621467.2014594077,1798621467.2014594077,1,NULL);
CREATE TABLE incidents (
	"key" INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT,
	kind TEXT NOT NULL,
	group_name TEXT,
	state TEXT NOT NULL,
	since DOUBLE NOT NULL,
	posts JSON NOT NULL,
	accounts JSON NOT NULL,
	baseline INTEGER,
	handled DOUBLE,
	remedy JSON,
	recovered INTEGER
);
CREATE TABLE lessons (
	number INTEGER NOT NULL,
	created DOUBLE NOT NULL,
	content JSON NOT NULL,
	PRIMARY KEY (number)
);
INSERT INTO lessons VALUES(1,1798192368.819928646,'{"learn": [[1, [], [], false, null], [2, [["", "other"]], [[null, true]], false, null]], "correct": []}');
INSERT INTO lessons VALUES(2,1798621466.4597756862,'{"learn": [[3, [], [], true, null]], "correct": []}');
CREATE TABLE model_files (
	version INTEGER NOT NULL,
	content BLOB NOT NULL,
	PRIMARY KEY (version)
);
CREATE TABLE moderators (
	name TEXT NOT NULL,
	digest TEXT NOT NULL,
	admin BOOLEAN NOT NULL,
	created DOUBLE NOT NULL,
	revoked DOUBLE,
	PRIMARY KEY (name)
);
INSERT INTO moderators VALUES('reviewer','9cc02f9f6de575a5042bc2d155b3ce204bca8fb544c012bdd577b6032875cb42',0,1798319536.4184105396,NULL);
CREATE TABLE muted (
	account TEXT NOT NULL,
	PRIMARY KEY (account)
);
CREATE TABLE outcomes (
	post INTEGER NOT NULL,
	score DOUBLE NOT NULL,
	flagged BOOLEAN NOT NULL,
	groups JSON NOT NULL,
	reported BOOLEAN NOT NULL,
	verdict BOOLEAN,
	chance DOUBLE,
	hidden BOOLEAN DEFAULT 0 NOT NULL, round INTEGER, version INTEGER, outcome TEXT DEFAULT 'allow' NOT NULL, cause TEXT DEFAULT 'score' NOT NULL, detail TEXT, priority DOUBLE DEFAULT '0' NOT NULL, reason_scores JSON, overruled TEXT, served_version INTEGER, served_score DOUBLE DEFAULT '0' NOT NULL, served_flagged BOOLEAN DEFAULT 0 NOT NULL, picked INTEGER,
	PRIMARY KEY (post)
);
INSERT INTO outcomes VALUES(1,0.5,0,'["north"]',0,0,NULL,0,NULL,NULL,'allow','score',NULL,0.0,NULL,NULL,NULL,0.5,0,NULL);
INSERT INTO outcomes VALUES(2,0.5,0,'[]',1,1,NULL,0,NULL,NULL,'allow','score',NULL,0.0,NULL,NULL,NULL,0.5,0,NULL);
INSERT INTO outcomes VALUES(3,0.5,0,'[]',0,NULL,NULL,1,NULL,NULL,'allow','score',NULL,0.0,NULL,NULL,NULL,0.5,0,NULL);
CREATE TABLE posts (
	"key" INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT,
	id TEXT NOT NULL,
	received DOUBLE NOT NULL,
	group_name TEXT,
	text BLOB, published DOUBLE, author TEXT, thread TEXT, parent TEXT, url TEXT, original TEXT,
	UNIQUE (id)
);
INSERT INTO posts VALUES(1,'plain',1798192367.7218050956,'north',X'412073796e74686574696320706f73742e',NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO posts VALUES(2,'reported',1798192367.7218050956,NULL,X'4120727564652073796e74686574696320706f73742e',1798192367.7218050956,'sam','t-1','plain','https://forum.example/t/1/2',NULL);
INSERT INTO posts VALUES(3,'hidden',1798192367.7218050956,NULL,X'412068696464656e2073796e74686574696320706f73742e',NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO posts VALUES(4,'deleted',1798192367.7218050956,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO posts VALUES(5,'waiting',1798192369.5712316036,NULL,X'412073796e74686574696320706f737420746861742077616974732e',NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO posts VALUES(6,'waiting#edit-45deb60bad1d',1798621467.2014594077,NULL,X'412073796e74686574696320656469742e',1798621467.2014594077,NULL,NULL,NULL,NULL,'waiting');
CREATE TABLE precedents (
	"key" INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT,
	post_id TEXT NOT NULL,
	made DOUBLE NOT NULL,
	upheld BOOLEAN NOT NULL,
	fingerprint BLOB,
	UNIQUE (post_id)
);
INSERT INTO precedents VALUES(1,'plain',1798319536.466271162,0,X'e25691b43d36a24ffbabbd910dcfaa49');
CREATE TABLE progress (
	id INTEGER NOT NULL,
	salt BLOB NOT NULL,
	lesson BIGINT NOT NULL,
	post_cursor BIGINT NOT NULL,
	event_cursor BIGINT NOT NULL,
	pinned INTEGER,
	rebuild_wanted BOOLEAN NOT NULL,
	learner_seen DOUBLE, scored_cursor BIGINT DEFAULT '0' NOT NULL, sample_wanted BOOLEAN DEFAULT 0 NOT NULL, relearn_since DOUBLE, relearn_by DOUBLE, thresholds JSON, rules_serial BIGINT DEFAULT '0' NOT NULL, posts_per_day DOUBLE, clock DOUBLE, clock_leapt DOUBLE, clock_fell DOUBLE, indexed_cursor BIGINT DEFAULT '0' NOT NULL, picks_wanted BOOLEAN DEFAULT 0 NOT NULL,
	PRIMARY KEY (id)
);
INSERT INTO progress VALUES(1,X'550e3e6c3d75007292d525d1844dd94d4864b9e7eef508f9aab5915379e490d2',2,4,4,NULL,0,NULL,4,0,NULL,NULL,'[{"reason": null, "review": null, "hide": {"kind": "score", "value": 0.9}}]',3,NULL,NULL,NULL,NULL,6,0);
CREATE TABLE tags (
	post INTEGER NOT NULL,
	kind TEXT NOT NULL,
	name TEXT NOT NULL,
	PRIMARY KEY (post, kind, name)
);
CREATE TABLE terms (
	list TEXT NOT NULL,
	term TEXT NOT NULL,
	PRIMARY KEY (list, term)
);
INSERT INTO terms VALUES('review','heist');
CREATE TABLE versions (
	number INTEGER NOT NULL,
	created DOUBLE NOT NULL,
	origin TEXT NOT NULL,
	parent INTEGER,
	root INTEGER NOT NULL,
	lesson BIGINT NOT NULL,
	digest TEXT NOT NULL,
	held TEXT,
	summary JSON NOT NULL, post_cursor BIGINT DEFAULT '0' NOT NULL, trial JSON,
	PRIMARY KEY (number)
);
INSERT INTO versions VALUES(1,1798192367.1453511714,'blank',NULL,1,0,'5111c5a63fd45ff24ef6ecc3d70d79899224ecff5d76aa879b30c3827121e641',NULL,'{"rows": 0, "reports": 0, "verdicts": 0, "report_rate": 1.0, "false_report_rate": 0.0, "prevalence": 0.0, "threshold": 0.5, "flag_rate": 0.0, "precision": 0.0, "recall": 0.0, "f1": 0.0, "groups": [{"name": "sexuality", "rows": 0, "reports": 0, "report_rate": 1.0, "false_report_rate": 0.0, "threshold": 0.5, "flag_rate": 0.0, "flag_rate_gap": 0.0, "tpr_gap": 0.0, "fpr_gap": 0.0}, {"name": "gender identity", "rows": 0, "reports": 0, "report_rate": 1.0, "false_report_rate": 0.0, "threshold": 0.5, "flag_rate": 0.0, "flag_rate_gap": 0.0, "tpr_gap": 0.0, "fpr_gap": 0.0}, {"name": "religion", "rows": 0, "reports": 0, "report_rate": 1.0, "false_report_rate": 0.0, "threshold": 0.5, "flag_rate": 0.0, "flag_rate_gap": 0.0, "tpr_gap": 0.0, "fpr_gap": 0.0}, {"name": "race and ethnicity", "rows": 0, "reports": 0, "report_rate": 1.0, "false_report_rate": 0.0, "threshold": 0.5, "flag_rate": 0.0, "flag_rate_gap": 0.0, "tpr_gap": 0.0, "fpr_gap": 0.0}, {"name": "disability", "rows": 0, "reports": 0, "report_rate": 1.0, "false_report_rate": 0.0, "threshold": 0.5, "flag_rate": 0.0, "flag_rate_gap": 0.0, "tpr_gap": 0.0, "fpr_gap": 0.0}], "notices": [{"kind": "few_reports", "message": "There are too few reports to learn from.", "group": null}]}',0,NULL);
PRAGMA writable_schema=ON;
INSERT INTO sqlite_schema(type,name,tbl_name,rootpage,sql)VALUES('table','search','search',0,'CREATE VIRTUAL TABLE search USING fts5(words, content='''', detail=none, columnsize=0, tokenize=ascii)');
CREATE TABLE IF NOT EXISTS 'search_data'(id INTEGER PRIMARY KEY, block BLOB);
INSERT INTO search_data VALUES(1,X'0513');
INSERT INTO search_data VALUES(10,X'000000000101010001010101');
INSERT INTO search_data VALUES(137438953473,X'0000004c023061010101020101046564697406010668696464656e030104706f73740101010201047275646502010973796e7468657469630101010201010474686174050105776169747305040807090a071007');
CREATE TABLE IF NOT EXISTS 'search_idx'(segid, term, pgno, PRIMARY KEY(segid, term)) WITHOUT ROWID;
INSERT INTO search_idx VALUES(1,X'',2);
CREATE TABLE IF NOT EXISTS 'search_config'(k PRIMARY KEY, v) WITHOUT ROWID;
INSERT INTO search_config VALUES('version',4);
CREATE TABLE orders (
	"key" INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT, 
	post_id TEXT NOT NULL, 
	deed TEXT NOT NULL, 
	reason TEXT, 
	actor TEXT NOT NULL, 
	created DOUBLE NOT NULL, 
	carrier TEXT NOT NULL, 
	state TEXT NOT NULL, 
	due DOUBLE, 
	attempts INTEGER NOT NULL, 
	note TEXT
);
INSERT INTO orders VALUES(1,'plain','dismiss',NULL,'reviewer',1798621467.2955009937,'(webhook)','waiting',1798621472.2955009936,0,NULL);
DELETE FROM sqlite_sequence;
INSERT INTO sqlite_sequence VALUES('posts',6);
INSERT INTO sqlite_sequence VALUES('events',7);
INSERT INTO sqlite_sequence VALUES('actions',4);
INSERT INTO sqlite_sequence VALUES('precedents',1);
INSERT INTO sqlite_sequence VALUES('orders',1);
CREATE INDEX events_by_reporter ON events (token, counted, received);
CREATE INDEX cases_in_order ON cases (queue, rank, post);
CREATE INDEX tags_by_name ON tags (kind, name, post);
CREATE INDEX actions_by_subject ON actions (subject);
CREATE INDEX posts_by_author ON posts (author, "key") WHERE author IS NOT NULL;
CREATE INDEX posts_by_thread ON posts (thread, published, "key") WHERE thread IS NOT NULL;
CREATE INDEX posts_by_url ON posts (url) WHERE url IS NOT NULL;
CREATE INDEX posts_by_original ON posts (original) WHERE original IS NOT NULL;
CREATE INDEX cases_by_card ON cases (card);
CREATE INDEX orders_by_post ON orders (post_id);
CREATE INDEX orders_due ON orders (due) WHERE due IS NOT NULL;
PRAGMA writable_schema=OFF;
COMMIT;
