-- Schema 0005, with a table for screenshots. Every later release must open it, so it is never edited.
BEGIN TRANSACTION;
CREATE TABLE allowances (
	repository_id BIGINT NOT NULL,
	topic TEXT NOT NULL,
	"key" TEXT NOT NULL,
	at DOUBLE NOT NULL,
	CONSTRAINT pk_allowances PRIMARY KEY (repository_id, topic, "key")
);
CREATE TABLE captures (
	repository_id BIGINT NOT NULL,
	number BIGINT NOT NULL,
	shadow BOOLEAN NOT NULL,
	pull BIGINT NOT NULL,
	path TEXT NOT NULL,
	source TEXT NOT NULL,
	address TEXT NOT NULL,
	expires_from DOUBLE,
	content BLOB NOT NULL,
	CONSTRAINT pk_captures PRIMARY KEY (repository_id, number, shadow, pull, path)
);
CREATE INDEX ix_captures_expires_from ON captures (expires_from);
CREATE TABLE conversations (
	repository_id BIGINT NOT NULL,
	number BIGINT NOT NULL,
	writer TEXT,
	turn_ends DOUBLE NOT NULL,
	triaged_text TEXT NOT NULL,
	cancelled_before BIGINT NOT NULL,
	CONSTRAINT pk_conversations PRIMARY KEY (repository_id, number)
);
CREATE TABLE counters (
	name TEXT NOT NULL,
	label TEXT NOT NULL,
	value DOUBLE NOT NULL,
	CONSTRAINT pk_counters PRIMARY KEY (name, label)
);
CREATE TABLE inbox (
	id INTEGER NOT NULL,
	delivery_id TEXT NOT NULL,
	received_at DOUBLE NOT NULL,
	tries INTEGER NOT NULL,
	repository_id BIGINT,
	request TEXT,
	due_at DOUBLE,
	CONSTRAINT pk_inbox PRIMARY KEY (id),
	CONSTRAINT uq_inbox_delivery_id UNIQUE (delivery_id)
);
CREATE TABLE index_progress (
	repository_id BIGINT NOT NULL,
	revision BIGINT NOT NULL,
	read_until BIGINT,
	next_old_page INTEGER,
	CONSTRAINT pk_index_progress PRIMARY KEY (repository_id)
);
CREATE TABLE indexed_issues (
	repository_id BIGINT NOT NULL,
	number BIGINT NOT NULL,
	title TEXT NOT NULL,
	body TEXT NOT NULL,
	state TEXT NOT NULL,
	state_reason TEXT,
	labels JSON NOT NULL,
	type_name TEXT,
	created BIGINT NOT NULL,
	updated BIGINT NOT NULL,
	closed BIGINT,
	terms BLOB NOT NULL,
	quoted_failure TEXT,
	observed_failure TEXT,
	revision BIGINT NOT NULL,
	CONSTRAINT pk_indexed_issues PRIMARY KEY (repository_id, number)
);
CREATE TABLE jobs (
	id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT,
	"key" TEXT NOT NULL,
	installation_id BIGINT NOT NULL,
	repository_id BIGINT NOT NULL,
	repository TEXT NOT NULL,
	number BIGINT NOT NULL,
	request JSON NOT NULL,
	priority INTEGER NOT NULL,
	state TEXT NOT NULL,
	ending TEXT,
	error TEXT,
	worker TEXT,
	run TEXT,
	resume_from TEXT,
	starts INTEGER NOT NULL,
	deaths INTEGER NOT NULL,
	queued_at DOUBLE NOT NULL,
	started_at DOUBLE,
	finished_at DOUBLE, outages INTEGER DEFAULT '0' NOT NULL, due_at DOUBLE, fault TEXT,
	CONSTRAINT uq_jobs_key UNIQUE ("key"),
	CONSTRAINT uq_jobs_run UNIQUE (run)
);
INSERT INTO "jobs" VALUES(1,'first-delivery',100,42,'acme/widgets',1,'{"installation_id": 100, "repository_id": 42, "repository": "acme/widgets", "number": 1, "kind": "triage", "cause": "opened", "sender": "reporter", "command": null, "by_contributor": false}',2,'running',NULL,NULL,'a-worker-that-died','first-delivery/dce82ccb',NULL,1,0,1.79821577432699203488e+09,1.79853993067001843454e+09,NULL,0,NULL,NULL);
CREATE TABLE model_work (
	"key" TEXT NOT NULL,
	base TEXT NOT NULL,
	repository_id BIGINT NOT NULL,
	findings BLOB NOT NULL,
	saved_at DOUBLE NOT NULL,
	CONSTRAINT pk_model_work PRIMARY KEY ("key", base)
);
CREATE TABLE own_ratings (
	repository_id BIGINT NOT NULL,
	number BIGINT NOT NULL,
	subject TEXT NOT NULL,
	value TEXT NOT NULL,
	CONSTRAINT pk_own_ratings PRIMARY KEY (repository_id, number, subject)
);
CREATE TABLE rate_limits (
	installation_id BIGINT NOT NULL,
	resource TEXT NOT NULL,
	remaining BIGINT NOT NULL,
	reset_at DOUBLE NOT NULL,
	CONSTRAINT pk_rate_limits PRIMARY KEY (installation_id, resource)
);
CREATE TABLE removals (
	id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT,
	uninstalled BIGINT,
	repository_ids JSON NOT NULL,
	workflows_deleted BOOLEAN NOT NULL,
	removed_at DOUBLE NOT NULL
);
CREATE TABLE report_logs (
	repository_id BIGINT NOT NULL,
	number BIGINT NOT NULL,
	shadow BOOLEAN NOT NULL,
	saved_at DOUBLE NOT NULL,
	logs BLOB NOT NULL,
	CONSTRAINT pk_report_logs PRIMARY KEY (repository_id, number, shadow)
);
INSERT INTO "report_logs" VALUES(42,7,0,1.79821577429999566078e+09,X'789CAB56CAC94F2FD64FCB2C2A2ED1033295AC14940C15D2123373525362F2946A01B6D10AD7');
CREATE TABLE reports (
	repository_id BIGINT NOT NULL,
	number BIGINT NOT NULL,
	shadow BOOLEAN NOT NULL,
	withheld BOOLEAN NOT NULL,
	title TEXT NOT NULL,
	issue_type TEXT NOT NULL,
	verdict TEXT,
	priority TEXT,
	effort TEXT,
	areas JSON NOT NULL,
	created_at DOUBLE NOT NULL,
	updated_at DOUBLE NOT NULL,
	version BIGINT NOT NULL,
	report TEXT NOT NULL,
	CONSTRAINT pk_reports PRIMARY KEY (repository_id, number, shadow)
);
INSERT INTO "reports" VALUES(42,7,0,0,'`parse()` crashes on days','bug','reproduced','medium','low','["parser"]',1772582400.0,1.79821577429001784329e+09,1,'{"schema_version": 1, "issue": {"title": "`parse()` crashes on days", "number": 41, "url": "https://github.com/example/durations/issues/41", "repository": "example/durations", "repository_url": "https://github.com/example/durations"}, "created_at": "2026-03-04T00:00:00Z", "base": {"commit": "9c1f4e7a9c1f4e7a9c1f4e7a9c1f4e7a9c1f4e7a", "branch": "main"}, "issue_type": "bug", "type_reason": "It quotes a traceback.", "priority": {"value": "medium", "reason": "A documented input raises."}, "effort": {"value": "low", "reason": "One function is at fault."}, "areas": [{"value": "parser", "reason": "The failure is in its files."}], "verdict": "reproduced", "summary": "`parse(\"2d\")` raises `KeyError: ''d''`, as reported, in two clean checkouts.", "caveats": ["Only the reporter''s word says that the result should be `172800`."], "next_step": "Add the missing unit to `SECONDS`.", "questions": ["Which release did you use?"], "supersedes": "inconclusive", "claims": [{"text": "Days raise `KeyError`.", "status": "verified", "evidence": "Both runs did.", "locations": []}, {"text": "Hours fail too.", "status": "refuted", "evidence": "The control passed.", "locations": [{"path": "durations/units.py", "start_line": 3, "end_line": 3, "symbol": null, "reason": "", "excerpt": "", "commit": null}]}], "tried": ["Weeks were not tested."], "excerpts": [{"caption": "The end of the first install:", "text": "Installed 4 packages"}], "environment": {"system": "Linux x86_64", "sandbox": "bubblewrap 0.12.0", "runtime": "Python 3.11.7", "test_runner": "pytest 8.3.4", "dependencies": {"attrs": "24.1.0"}, "lockfile": "uv.lock", "notes": ["The docs extra was not installed."]}, "reproduction": {"files": {"tests/test_parse_days.py": "from durations import parse\n\n\ndef test_hours_are_parsed():\n    assert parse(\"2h\") == 7200\n\n\ndef test_days_are_parsed():\n    assert parse(\"2d\") == 172800\n"}, "command": ["python", "-m", "pytest", "tests/test_parse_days.py", "-k", "days or hours"], "setup": ["python -m pip install -e . pytest"], "expected": "Both tests pass.", "actual": "    def test_days_are_parsed():\n>       assert parse(\"2d\") == 172800\nE       KeyError: ''d''\n\ndurations/units.py:12: KeyError\n1 failed, 1 passed in 0.02s\n", "inputs_from_issue": true, "warnings": ["This test calls an API that evaluates text."], "recipe": {}}, "root_cause": {"confidence": "high", "locations": [{"path": "durations/units.py", "start_line": 11, "end_line": 12, "symbol": "to_seconds", "reason": "The exception is raised here.", "excerpt": "def to_seconds(count, unit):\n    return count * SECONDS[unit]\n", "commit": "4b8d02c64b8d02c64b8d02c64b8d02c64b8d02c6"}], "explanation": "The table of units has no entry for days."}, "proposed_fix": {"text": "Add days.", "patch": "@@ -3 +3,2 @@\n \"h\": 3600,\n+\"d\": 86400,\n", "pull_request_url": "https://github.com/example/durations/pull/43", "decision": "No other change is needed."}, "introduced_by": {"commit": "4b8d02c64b8d02c64b8d02c64b8d02c64b8d02c6", "subject": "Move the units into a table (#30)", "pull_request": 30, "first_release": "v1.2.0"}, "fixed_by": {"commit": "9c1f4e7a9c1f4e7a9c1f4e7a9c1f4e7a9c1f4e7a", "subject": "Restore days", "pull_request": null, "first_release": null}, "history": ["The test passes at `v1.1.0`."], "pull_requests": [{"number": 42, "title": "Support days", "url": "https://github.com/example/durations/pull/42", "state": "open", "findings": ["It changes the failing function."], "recommendation": "needs a test"}], "verification": {"summary": "The test failed in the same way each time.", "runs": [{"name": "First checkout", "commit": "9c1f4e7a9c1f4e7a9c1f4e7a9c1f4e7a9c1f4e7a", "result": "1 failed, 1 passed", "failure": "KeyError: ''d''", "seconds": 1.0, "log": "logs/first-checkout.log"}, {"name": "Second checkout", "commit": "9c1f4e7a9c1f4e7a9c1f4e7a9c1f4e7a9c1f4e7a", "result": "1 failed, 1 passed", "failure": "KeyError: ''d''", "seconds": 1.0, "log": null}]}, "related": [{"number": 7, "title": "Weeks crash", "url": "https://github.com/example/durations/issues/7", "state": "closed", "reason": "The same exception.", "kind": "related"}], "appendix": {"investigator": "model", "model": "provider:some-model", "commands": ["uv sync --frozen"], "not_seen": ["The timeline could not be read."], "cost": {"seconds": 21.5, "stage_seconds": {"Reading": 0.01, "Installing": 12.0}, "model_requests": 3, "input_tokens": 12000, "cached_tokens": 8000, "output_tokens": 900, "usd": 0.04}}, "suspected_vulnerability": false}');
CREATE TABLE repositories (
	repository_id BIGINT NOT NULL,
	installation_id BIGINT,
	full_name TEXT NOT NULL,
	private BOOLEAN NOT NULL,
	named_at DOUBLE NOT NULL, checked_until DOUBLE,
	CONSTRAINT pk_repositories PRIMARY KEY (repository_id)
);
INSERT INTO "repositories" VALUES(42,100,'acme/widgets',0,1.79821577429898977282e+09,NULL);
CREATE TABLE runs (
	"key" TEXT NOT NULL,
	repository_id BIGINT NOT NULL,
	author TEXT,
	granted_usd DOUBLE NOT NULL,
	usd DOUBLE NOT NULL,
	short_of TEXT,
	at DOUBLE NOT NULL,
	CONSTRAINT pk_runs PRIMARY KEY ("key")
);
CREATE TABLE scores (
	repository_id BIGINT NOT NULL,
	number BIGINT NOT NULL,
	shadow BOOLEAN NOT NULL,
	title TEXT NOT NULL,
	verdict TEXT NOT NULL,
	seconds DOUBLE NOT NULL,
	usd DOUBLE NOT NULL,
	fixed BOOLEAN,
	stance TEXT,
	note TEXT,
	CONSTRAINT pk_scores PRIMARY KEY (repository_id, number, shadow)
);
INSERT INTO "scores" VALUES(42,7,0,'`parse()` crashes on days','reproduced',21.5,0.04,NULL,'bug','`maintainer` said that it is a bug.');
CREATE TABLE swept_issues (
	repository_id BIGINT NOT NULL,
	number BIGINT NOT NULL,
	listed TEXT NOT NULL,
	content TEXT NOT NULL,
	reported_at DOUBLE NOT NULL,
	shadow BOOLEAN NOT NULL,
	posted BOOLEAN NOT NULL,
	finished BOOLEAN NOT NULL,
	CONSTRAINT pk_swept_issues PRIMARY KEY (repository_id, number)
);
CREATE TABLE verdict_schema (
	version_num VARCHAR(32) NOT NULL,
	CONSTRAINT verdict_schema_pkc PRIMARY KEY (version_num)
);
INSERT INTO "verdict_schema" VALUES('0005');
CREATE TABLE workers (
	name TEXT NOT NULL,
	version TEXT NOT NULL,
	seen_at DOUBLE NOT NULL,
	CONSTRAINT pk_workers PRIMARY KEY (name)
);
CREATE INDEX ix_inbox_due ON inbox (due_at, id);
CREATE INDEX ix_inbox_received_at ON inbox (received_at);
CREATE INDEX indexed_issues_observed ON indexed_issues (repository_id, observed_failure);
CREATE INDEX indexed_issues_quoted ON indexed_issues (repository_id, quoted_failure);
CREATE INDEX indexed_issues_revision ON indexed_issues (repository_id, revision);
CREATE INDEX ix_jobs_finished_at ON jobs (finished_at);
CREATE INDEX ix_jobs_repository_id_number ON jobs (repository_id, number);
CREATE INDEX ix_report_logs_saved_at ON report_logs (saved_at);
CREATE INDEX ix_runs_author_at ON runs (author, at);
CREATE INDEX ix_runs_repository_id_at ON runs (repository_id, at);
CREATE INDEX ix_jobs_state_run ON jobs (state, run);
DELETE FROM "sqlite_sequence";
INSERT INTO "sqlite_sequence" VALUES('jobs',1);
COMMIT;
