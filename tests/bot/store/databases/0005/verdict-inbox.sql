-- Schema 0003, with a verdict that was scored. Every later release must open it, so it is never edited.
BEGIN TRANSACTION;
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
INSERT INTO "inbox" VALUES(1,'second-delivery',1.79821577435901761056e+09,0,42,'{"installation_id": 100, "repository_id": 42, "repository": "acme/widgets", "number": 2, "kind": "triage", "cause": "opened", "sender": "reporter", "command": null, "by_contributor": false}',0.0);
CREATE INDEX ix_inbox_received_at ON inbox (received_at);
CREATE INDEX ix_inbox_due ON inbox (due_at, id);
COMMIT;
