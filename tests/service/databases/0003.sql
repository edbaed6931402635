-- A database of revision 0003 with synthetic posts, dumped without its model file. Never edit it.
BEGIN TRANSACTION;
CREATE TABLE actions (
	"key" INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT,
	at DOUBLE NOT NULL,
	actor TEXT NOT NULL,
	kind TEXT NOT NULL,
	subject TEXT,
	detail JSON NOT NULL
);
INSERT INTO "actions" VALUES(1,1.79831953641881752011e+09,'(no key)','key_issued','reviewer','{"admin": false}');
INSERT INTO "actions" VALUES(2,1.79831953643279480936e+09,'(no key)','term_added','heist','{"list": "review"}');
INSERT INTO "actions" VALUES(3,1.79831953644618773458e+09,'(no key)','thresholds',NULL,'{"before": [], "after": [{"reason": null, "review": null, "hide": {"kind": "score", "value": 0.9}}]}');
INSERT INTO "actions" VALUES(4,1.79831953645947480203e+09,'(no key)','verdict','plain','{"upheld": false, "reason": null}');
CREATE TABLE alembic_version (
	version_num VARCHAR(32) NOT NULL,
	CONSTRAINT alembic_version_pkc PRIMARY KEY (version_num)
);
INSERT INTO "alembic_version" VALUES('0003');
CREATE TABLE audits (
	version INTEGER NOT NULL,
	created DOUBLE NOT NULL,
	report JSON NOT NULL,
	PRIMARY KEY (version)
);
INSERT INTO "audits" VALUES(1,1.79819236955762171746e+09,'{"rows": 2, "reports": 1, "labelled": 1, "hidden": 1, "tolerance": 0.05, "overall": {"flag_rate": {"estimate": 0.0, "low": 0.0, "high": 0.72223}, "precision": {"estimate": null, "low": null, "high": null}, "tpr": {"estimate": null, "low": null, "high": null}, "fpr": {"estimate": null, "low": null, "high": null}, "prevalence": {"estimate": null, "low": null, "high": null}, "report_rate": {"estimate": null, "low": null, "high": null}}, "groups": {"north": {"rows": 1, "reports": 0, "verdict": "cannot tell", "reason": "The reports cannot show which rows are positive.", "rates": {"flag_rate": {"estimate": 0.0, "low": 0.0, "high": 0.83488}, "tpr": {"estimate": null, "low": null, "high": null}, "fpr": {"estimate": null, "low": null, "high": null}}, "gaps": {"flag_rate": {"estimate": 0.0, "low": -0.66362, "high": 0.64929}, "tpr": {"estimate": null, "low": null, "high": null}, "fpr": {"estimate": null, "low": null, "high": null}}}}, "notices": [], "assumptions": ["Nearly all of a group''s highest-scored rows are truly positive, so the share of them that was reported shows the group''s report rate. If the model gives its top scores to a group''s harmless rows, the FPR gap reads too low.", "Within a group, blatant and subtle positives are reported about equally often. If blatant ones are reported more, TPR is recall among reported rows, and FPR reads high.", "The share of positives rises smoothly with the score.", "False reports fall evenly on a group''s harmless rows. Reports of the lowest-scored rows may be false or may be missed positives; the intervals allow for both.", "The reviewers are right, and which rows were labelled depends only on score, group, report and the recorded chances, not on what the rows say.", "The model was not trained on these rows, and they resemble the rows it will meet."]}');
CREATE TABLE cases (
	post INTEGER NOT NULL,
	queue TEXT NOT NULL,
	rank DOUBLE NOT NULL,
	PRIMARY KEY (post, queue)
);
INSERT INTO "cases" VALUES(3,'hidden',1842515611.0);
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
INSERT INTO "connectors" VALUES('forum',1.79831953673276257518e+09,'{"name": "forum", "platform": "discourse", "mode": "watch", "backfilling": false, "problem": null, "lag_seconds": null, "counts": {"post": 0, "report": 0, "verdict": 0, "delete": 0, "flag": 0, "removal": 0, "refusal": 0}}');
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
INSERT INTO "events" VALUES(1,'reported','report','11bd3ab898929731af66ef47',1.79819236772180509565e+09,1.79819236772180509565e+09,1,NULL);
INSERT INTO "events" VALUES(2,'reported','uphold','',1.79819236772180509565e+09,1.79819236772180509565e+09,1,NULL);
INSERT INTO "events" VALUES(3,'hidden','hide','',1.79819236772180509565e+09,1.79819236772180509565e+09,1,NULL);
INSERT INTO "events" VALUES(4,'deleted','delete','',1.79819236772180509565e+09,1.79819236772180509565e+09,1,NULL);
INSERT INTO "events" VALUES(5,'plain','dismiss','1798319536.455711',1.7983195364563193321e+09,1.79831953645571088794e+09,1,NULL);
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
INSERT INTO "lessons" VALUES(1,1.79819236881992864608e+09,'{"learn": [[1, false, null], [2, true, true]], "correct": []}');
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
INSERT INTO "moderators" VALUES('reviewer','9cc02f9f6de575a5042bc2d155b3ce204bca8fb544c012bdd577b6032875cb42',0,1.79831953641841053967e+09,NULL);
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
	learned BOOLEAN NOT NULL, hidden BOOLEAN DEFAULT 0 NOT NULL, round INTEGER, version INTEGER, outcome TEXT DEFAULT 'allow' NOT NULL, cause TEXT DEFAULT 'score' NOT NULL, detail TEXT, priority DOUBLE DEFAULT '0' NOT NULL, reason_scores JSON,
	PRIMARY KEY (post)
);
INSERT INTO "outcomes" VALUES(1,0.5,0,'["north"]',0,0,NULL,1,0,NULL,NULL,'allow','score',NULL,0.0,NULL);
INSERT INTO "outcomes" VALUES(2,0.5,0,'[]',1,1,NULL,1,0,NULL,NULL,'allow','score',NULL,0.0,NULL);
INSERT INTO "outcomes" VALUES(3,0.5,0,'[]',0,NULL,NULL,0,1,NULL,NULL,'allow','score',NULL,0.0,NULL);
CREATE TABLE posts (
	"key" INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT,
	id TEXT NOT NULL,
	received DOUBLE NOT NULL,
	group_name TEXT,
	text BLOB, published DOUBLE,
	UNIQUE (id)
);
INSERT INTO "posts" VALUES(1,'plain',1.79819236772180509565e+09,'north',X'412073796E74686574696320706F73742E',NULL);
INSERT INTO "posts" VALUES(2,'reported',1.79819236772180509565e+09,NULL,X'4120727564652073796E74686574696320706F73742E',NULL);
INSERT INTO "posts" VALUES(3,'hidden',1.79819236772180509565e+09,NULL,X'412068696464656E2073796E74686574696320706F73742E',NULL);
INSERT INTO "posts" VALUES(4,'deleted',1.79819236772180509565e+09,NULL,NULL,NULL);
INSERT INTO "posts" VALUES(5,'waiting',1.79819236957123160369e+09,NULL,X'412073796E74686574696320706F737420746861742077616974732E',NULL);
CREATE TABLE precedents (
	"key" INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT,
	post_id TEXT NOT NULL,
	made DOUBLE NOT NULL,
	upheld BOOLEAN NOT NULL,
	fingerprint BLOB,
	UNIQUE (post_id)
);
INSERT INTO "precedents" VALUES(1,'plain',1.79831953646627116204e+09,0,X'00000000D93D560650991B96A868FA7D0C5A48031E73B01E3CA3A728E9149A768E21C4C626B41DF461A37C6062F9B23F9EF4CE0AF3D20F1B6812692CA67882AC30FAAAC8FA284A2C293CD02D8D972EBB224148C4');
CREATE TABLE progress (
	id INTEGER NOT NULL,
	salt BLOB NOT NULL,
	lesson BIGINT NOT NULL,
	post_cursor BIGINT NOT NULL,
	event_cursor BIGINT NOT NULL,
	pinned INTEGER,
	rebuild_wanted BOOLEAN NOT NULL,
	learner_seen DOUBLE, scored_cursor BIGINT DEFAULT '0' NOT NULL, sample_wanted BOOLEAN DEFAULT 0 NOT NULL, relearn_since DOUBLE, relearn_by DOUBLE, thresholds JSON, rules_serial BIGINT DEFAULT '0' NOT NULL, posts_per_day DOUBLE, clock DOUBLE, clock_leapt DOUBLE, clock_fell DOUBLE,
	PRIMARY KEY (id)
);
INSERT INTO "progress" VALUES(1,X'550E3E6C3D75007292D525D1844DD94D4864B9E7EEF508F9AAB5915379E490D2',1,4,4,NULL,0,NULL,4,0,NULL,NULL,'[{"reason": null, "review": null, "hide": {"kind": "score", "value": 0.9}}]',3,NULL,NULL,NULL,NULL);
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
INSERT INTO "terms" VALUES('review','heist');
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
INSERT INTO "versions" VALUES(1,1.79819236714535117148e+09,'blank',NULL,1,0,'5111c5a63fd45ff24ef6ecc3d70d79899224ecff5d76aa879b30c3827121e641',NULL,'{"rows": 0, "reports": 0, "verdicts": 0, "report_rate": 1.0, "false_report_rate": 0.0, "prevalence": 0.0, "threshold": 0.5, "flag_rate": 0.0, "precision": 0.0, "recall": 0.0, "f1": 0.0, "groups": [{"name": "sexuality", "rows": 0, "reports": 0, "report_rate": 1.0, "false_report_rate": 0.0, "threshold": 0.5, "flag_rate": 0.0, "flag_rate_gap": 0.0, "tpr_gap": 0.0, "fpr_gap": 0.0}, {"name": "gender identity", "rows": 0, "reports": 0, "report_rate": 1.0, "false_report_rate": 0.0, "threshold": 0.5, "flag_rate": 0.0, "flag_rate_gap": 0.0, "tpr_gap": 0.0, "fpr_gap": 0.0}, {"name": "religion", "rows": 0, "reports": 0, "report_rate": 1.0, "false_report_rate": 0.0, "threshold": 0.5, "flag_rate": 0.0, "flag_rate_gap": 0.0, "tpr_gap": 0.0, "fpr_gap": 0.0}, {"name": "race and ethnicity", "rows": 0, "reports": 0, "report_rate": 1.0, "false_report_rate": 0.0, "threshold": 0.5, "flag_rate": 0.0, "flag_rate_gap": 0.0, "tpr_gap": 0.0, "fpr_gap": 0.0}, {"name": "disability", "rows": 0, "reports": 0, "report_rate": 1.0, "false_report_rate": 0.0, "threshold": 0.5, "flag_rate": 0.0, "flag_rate_gap": 0.0, "tpr_gap": 0.0, "fpr_gap": 0.0}], "notices": [{"kind": "few_reports", "message": "There are too few reports to learn from.", "group": null}]}',0,NULL);
CREATE INDEX events_by_reporter ON events (token, counted, received);
CREATE INDEX cases_in_order ON cases (queue, rank, post);
CREATE INDEX tags_by_name ON tags (kind, name, post);
CREATE INDEX actions_by_subject ON actions (subject);
DELETE FROM "sqlite_sequence";
INSERT INTO "sqlite_sequence" VALUES('posts',5);
INSERT INTO "sqlite_sequence" VALUES('events',5);
INSERT INTO "sqlite_sequence" VALUES('actions',4);
INSERT INTO "sqlite_sequence" VALUES('precedents',1);
COMMIT;
