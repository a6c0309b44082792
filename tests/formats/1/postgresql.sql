SELECT pg_catalog.set_config('search_path', '', false);
CREATE SCHEMA actorq_rows_batches;
CREATE SCHEMA actorq_rows_coordinator;
CREATE SCHEMA actorq_rows_dispatcher;
CREATE SCHEMA actorq_rows_scheduler;
CREATE SCHEMA actorq_rows_tags;
CREATE SCHEMA actorq_work_batches;
CREATE SCHEMA actorq_work_coordinator;
CREATE SCHEMA actorq_work_dispatcher;
CREATE SCHEMA actorq_work_scheduler;
CREATE SCHEMA actorq_work_tags;
CREATE TABLE actorq_rows_batches.alembic_version (
    version_num character varying(32) NOT NULL
);
CREATE TABLE actorq_rows_batches.edges (
    key text NOT NULL COLLATE pg_catalog."C",
    data bytea NOT NULL
);
CREATE TABLE actorq_rows_batches.feed (
    key text NOT NULL COLLATE pg_catalog."C",
    data bytea NOT NULL
);
CREATE TABLE actorq_rows_batches.groups (
    id text NOT NULL COLLATE pg_catalog."C",
    created_at double precision NOT NULL,
    data bytea NOT NULL
);
CREATE TABLE actorq_rows_batches.leader (
    name text NOT NULL COLLATE pg_catalog."C",
    data bytea NOT NULL
);
CREATE TABLE actorq_rows_batches.marks (
    key text NOT NULL COLLATE pg_catalog."C",
    data bytea NOT NULL
);
CREATE TABLE actorq_rows_batches.outbox (
    number bigint NOT NULL,
    data bytea NOT NULL
);
CREATE TABLE actorq_rows_batches.setbacks (
    key text NOT NULL COLLATE pg_catalog."C",
    data bytea NOT NULL
);
CREATE TABLE actorq_rows_batches.timers (
    key text NOT NULL COLLATE pg_catalog."C",
    at double precision NOT NULL,
    data bytea NOT NULL
);
CREATE TABLE actorq_rows_batches.waiters (
    id text NOT NULL COLLATE pg_catalog."C",
    data bytea NOT NULL
);
CREATE TABLE actorq_rows_coordinator.alembic_version (
    version_num character varying(32) NOT NULL
);
CREATE TABLE actorq_rows_coordinator.feed (
    key text NOT NULL COLLATE pg_catalog."C",
    data bytea NOT NULL
);
CREATE TABLE actorq_rows_coordinator.gates (
    key text NOT NULL COLLATE pg_catalog."C",
    data bytea NOT NULL
);
CREATE TABLE actorq_rows_coordinator.heard (
    sender text NOT NULL COLLATE pg_catalog."C",
    data bytea NOT NULL
);
CREATE TABLE actorq_rows_coordinator.leader (
    name text NOT NULL COLLATE pg_catalog."C",
    data bytea NOT NULL
);
CREATE TABLE actorq_rows_coordinator.lines (
    key text NOT NULL COLLATE pg_catalog."C",
    gate text NOT NULL COLLATE pg_catalog."C",
    place bigint NOT NULL,
    data bytea NOT NULL
);
CREATE TABLE actorq_rows_coordinator.outbox (
    number bigint NOT NULL,
    data bytea NOT NULL
);
CREATE TABLE actorq_rows_coordinator.permits (
    id text NOT NULL COLLATE pg_catalog."C",
    audit_at double precision NOT NULL,
    data bytea NOT NULL
);
CREATE TABLE actorq_rows_coordinator.timers (
    key text NOT NULL COLLATE pg_catalog."C",
    at double precision NOT NULL,
    data bytea NOT NULL
);
CREATE TABLE actorq_rows_coordinator.waiters (
    id text NOT NULL COLLATE pg_catalog."C",
    line text COLLATE pg_catalog."C",
    place bigint NOT NULL,
    data bytea NOT NULL
);
CREATE TABLE actorq_rows_dispatcher.alembic_version (
    version_num character varying(32) NOT NULL
);
CREATE TABLE actorq_rows_dispatcher.aliases (
    id text NOT NULL COLLATE pg_catalog."C",
    at double precision NOT NULL,
    data bytea NOT NULL
);
CREATE TABLE actorq_rows_dispatcher.catalogues (
    digest text NOT NULL COLLATE pg_catalog."C",
    data bytea NOT NULL
);
CREATE TABLE actorq_rows_dispatcher.cutoffs (
    key text NOT NULL COLLATE pg_catalog."C",
    data bytea NOT NULL
);
CREATE TABLE actorq_rows_dispatcher.feed (
    key text NOT NULL COLLATE pg_catalog."C",
    data bytea NOT NULL
);
CREATE TABLE actorq_rows_dispatcher.jobs (
    id text NOT NULL COLLATE pg_catalog."C",
    state text NOT NULL COLLATE pg_catalog."C",
    queue text NOT NULL COLLATE pg_catalog."C",
    moved bigint NOT NULL,
    holder text COLLATE pg_catalog."C",
    changed_at double precision NOT NULL,
    data bytea NOT NULL
);
CREATE TABLE actorq_rows_dispatcher.leader (
    name text NOT NULL COLLATE pg_catalog."C",
    data bytea NOT NULL
);
CREATE TABLE actorq_rows_dispatcher.outbox (
    number bigint NOT NULL,
    data bytea NOT NULL
);
CREATE TABLE actorq_rows_dispatcher.outputs (
    key text NOT NULL COLLATE pg_catalog."C",
    data bytea NOT NULL
);
CREATE TABLE actorq_rows_dispatcher.outstanding (
    key text NOT NULL COLLATE pg_catalog."C",
    holder text COLLATE pg_catalog."C",
    lane text NOT NULL COLLATE pg_catalog."C",
    number bigint NOT NULL,
    data bytea NOT NULL
);
CREATE TABLE actorq_rows_dispatcher.queues (
    name text NOT NULL COLLATE pg_catalog."C",
    data bytea NOT NULL
);
CREATE TABLE actorq_rows_dispatcher.runs (
    task text NOT NULL COLLATE pg_catalog."C",
    data bytea NOT NULL
);
CREATE TABLE actorq_rows_dispatcher.sweeps (
    id text NOT NULL COLLATE pg_catalog."C",
    posted_at double precision,
    data bytea NOT NULL
);
CREATE TABLE actorq_rows_dispatcher.tallies (
    task text NOT NULL COLLATE pg_catalog."C",
    data bytea NOT NULL
);
CREATE TABLE actorq_rows_dispatcher.tasks (
    name text NOT NULL COLLATE pg_catalog."C",
    scheduled_by text COLLATE pg_catalog."C",
    data bytea NOT NULL
);
CREATE TABLE actorq_rows_dispatcher.timers (
    key text NOT NULL COLLATE pg_catalog."C",
    at double precision NOT NULL,
    data bytea NOT NULL
);
CREATE TABLE actorq_rows_dispatcher.unique_keys (
    key text NOT NULL COLLATE pg_catalog."C",
    data bytea NOT NULL
);
CREATE TABLE actorq_rows_dispatcher.workers (
    name text NOT NULL COLLATE pg_catalog."C",
    data bytea NOT NULL
);
CREATE TABLE actorq_rows_scheduler.alembic_version (
    version_num character varying(32) NOT NULL
);
CREATE TABLE actorq_rows_scheduler.feed (
    key text NOT NULL COLLATE pg_catalog."C",
    data bytea NOT NULL
);
CREATE TABLE actorq_rows_scheduler.leader (
    name text NOT NULL COLLATE pg_catalog."C",
    data bytea NOT NULL
);
CREATE TABLE actorq_rows_scheduler.outbox (
    number bigint NOT NULL,
    data bytea NOT NULL
);
CREATE TABLE actorq_rows_scheduler.schedules (
    task text NOT NULL COLLATE pg_catalog."C",
    data bytea NOT NULL
);
CREATE TABLE actorq_rows_scheduler.timers (
    key text NOT NULL COLLATE pg_catalog."C",
    at double precision NOT NULL,
    data bytea NOT NULL
);
CREATE TABLE actorq_rows_tags.alembic_version (
    version_num character varying(32) NOT NULL
);
CREATE TABLE actorq_rows_tags.cancels (
    tag text NOT NULL COLLATE pg_catalog."C",
    data bytea NOT NULL
);
CREATE TABLE actorq_rows_tags.feed (
    key text NOT NULL COLLATE pg_catalog."C",
    data bytea NOT NULL
);
CREATE TABLE actorq_rows_tags.leader (
    name text NOT NULL COLLATE pg_catalog."C",
    data bytea NOT NULL
);
CREATE TABLE actorq_rows_tags.lifted (
    key text NOT NULL COLLATE pg_catalog."C",
    data bytea NOT NULL
);
CREATE TABLE actorq_rows_tags.members (
    key text NOT NULL COLLATE pg_catalog."C",
    live text COLLATE pg_catalog."C",
    data bytea NOT NULL
);
CREATE TABLE actorq_rows_tags.outbox (
    number bigint NOT NULL,
    data bytea NOT NULL
);
CREATE TABLE actorq_rows_tags.tags (
    tag text NOT NULL COLLATE pg_catalog."C",
    data bytea NOT NULL
);
CREATE TABLE actorq_rows_tags.timers (
    key text NOT NULL COLLATE pg_catalog."C",
    at double precision NOT NULL,
    data bytea NOT NULL
);
CREATE TABLE actorq_work_batches.alembic_version (
    version_num character varying(32) NOT NULL
);
CREATE TABLE actorq_work_batches.edges (
    key text NOT NULL COLLATE pg_catalog."C",
    data bytea NOT NULL
);
CREATE TABLE actorq_work_batches.feed (
    key text NOT NULL COLLATE pg_catalog."C",
    data bytea NOT NULL
);
CREATE TABLE actorq_work_batches.groups (
    id text NOT NULL COLLATE pg_catalog."C",
    created_at double precision NOT NULL,
    data bytea NOT NULL
);
CREATE TABLE actorq_work_batches.leader (
    name text NOT NULL COLLATE pg_catalog."C",
    data bytea NOT NULL
);
CREATE TABLE actorq_work_batches.marks (
    key text NOT NULL COLLATE pg_catalog."C",
    data bytea NOT NULL
);
CREATE TABLE actorq_work_batches.outbox (
    number bigint NOT NULL,
    data bytea NOT NULL
);
CREATE TABLE actorq_work_batches.setbacks (
    key text NOT NULL COLLATE pg_catalog."C",
    data bytea NOT NULL
);
CREATE TABLE actorq_work_batches.timers (
    key text NOT NULL COLLATE pg_catalog."C",
    at double precision NOT NULL,
    data bytea NOT NULL
);
CREATE TABLE actorq_work_batches.waiters (
    id text NOT NULL COLLATE pg_catalog."C",
    data bytea NOT NULL
);
CREATE TABLE actorq_work_coordinator.alembic_version (
    version_num character varying(32) NOT NULL
);
CREATE TABLE actorq_work_coordinator.feed (
    key text NOT NULL COLLATE pg_catalog."C",
    data bytea NOT NULL
);
CREATE TABLE actorq_work_coordinator.gates (
    key text NOT NULL COLLATE pg_catalog."C",
    data bytea NOT NULL
);
CREATE TABLE actorq_work_coordinator.heard (
    sender text NOT NULL COLLATE pg_catalog."C",
    data bytea NOT NULL
);
CREATE TABLE actorq_work_coordinator.leader (
    name text NOT NULL COLLATE pg_catalog."C",
    data bytea NOT NULL
);
CREATE TABLE actorq_work_coordinator.lines (
    key text NOT NULL COLLATE pg_catalog."C",
    gate text NOT NULL COLLATE pg_catalog."C",
    place bigint NOT NULL,
    data bytea NOT NULL
);
CREATE TABLE actorq_work_coordinator.outbox (
    number bigint NOT NULL,
    data bytea NOT NULL
);
CREATE TABLE actorq_work_coordinator.permits (
    id text NOT NULL COLLATE pg_catalog."C",
    audit_at double precision NOT NULL,
    data bytea NOT NULL
);
CREATE TABLE actorq_work_coordinator.timers (
    key text NOT NULL COLLATE pg_catalog."C",
    at double precision NOT NULL,
    data bytea NOT NULL
);
CREATE TABLE actorq_work_coordinator.waiters (
    id text NOT NULL COLLATE pg_catalog."C",
    line text COLLATE pg_catalog."C",
    place bigint NOT NULL,
    data bytea NOT NULL
);
CREATE TABLE actorq_work_dispatcher.alembic_version (
    version_num character varying(32) NOT NULL
);
CREATE TABLE actorq_work_dispatcher.aliases (
    id text NOT NULL COLLATE pg_catalog."C",
    at double precision NOT NULL,
    data bytea NOT NULL
);
CREATE TABLE actorq_work_dispatcher.catalogues (
    digest text NOT NULL COLLATE pg_catalog."C",
    data bytea NOT NULL
);
CREATE TABLE actorq_work_dispatcher.cutoffs (
    key text NOT NULL COLLATE pg_catalog."C",
    data bytea NOT NULL
);
CREATE TABLE actorq_work_dispatcher.feed (
    key text NOT NULL COLLATE pg_catalog."C",
    data bytea NOT NULL
);
CREATE TABLE actorq_work_dispatcher.jobs (
    id text NOT NULL COLLATE pg_catalog."C",
    state text NOT NULL COLLATE pg_catalog."C",
    queue text NOT NULL COLLATE pg_catalog."C",
    moved bigint NOT NULL,
    holder text COLLATE pg_catalog."C",
    changed_at double precision NOT NULL,
    data bytea NOT NULL
);
CREATE TABLE actorq_work_dispatcher.leader (
    name text NOT NULL COLLATE pg_catalog."C",
    data bytea NOT NULL
);
CREATE TABLE actorq_work_dispatcher.outbox (
    number bigint NOT NULL,
    data bytea NOT NULL
);
CREATE TABLE actorq_work_dispatcher.outputs (
    key text NOT NULL COLLATE pg_catalog."C",
    data bytea NOT NULL
);
CREATE TABLE actorq_work_dispatcher.outstanding (
    key text NOT NULL COLLATE pg_catalog."C",
    holder text COLLATE pg_catalog."C",
    lane text NOT NULL COLLATE pg_catalog."C",
    number bigint NOT NULL,
    data bytea NOT NULL
);
CREATE TABLE actorq_work_dispatcher.queues (
    name text NOT NULL COLLATE pg_catalog."C",
    data bytea NOT NULL
);
CREATE TABLE actorq_work_dispatcher.runs (
    task text NOT NULL COLLATE pg_catalog."C",
    data bytea NOT NULL
);
CREATE TABLE actorq_work_dispatcher.sweeps (
    id text NOT NULL COLLATE pg_catalog."C",
    posted_at double precision,
    data bytea NOT NULL
);
CREATE TABLE actorq_work_dispatcher.tallies (
    task text NOT NULL COLLATE pg_catalog."C",
    data bytea NOT NULL
);
CREATE TABLE actorq_work_dispatcher.tasks (
    name text NOT NULL COLLATE pg_catalog."C",
    scheduled_by text COLLATE pg_catalog."C",
    data bytea NOT NULL
);
CREATE TABLE actorq_work_dispatcher.timers (
    key text NOT NULL COLLATE pg_catalog."C",
    at double precision NOT NULL,
    data bytea NOT NULL
);
CREATE TABLE actorq_work_dispatcher.unique_keys (
    key text NOT NULL COLLATE pg_catalog."C",
    data bytea NOT NULL
);
CREATE TABLE actorq_work_dispatcher.workers (
    name text NOT NULL COLLATE pg_catalog."C",
    data bytea NOT NULL
);
CREATE TABLE actorq_work_scheduler.alembic_version (
    version_num character varying(32) NOT NULL
);
CREATE TABLE actorq_work_scheduler.feed (
    key text NOT NULL COLLATE pg_catalog."C",
    data bytea NOT NULL
);
CREATE TABLE actorq_work_scheduler.leader (
    name text NOT NULL COLLATE pg_catalog."C",
    data bytea NOT NULL
);
CREATE TABLE actorq_work_scheduler.outbox (
    number bigint NOT NULL,
    data bytea NOT NULL
);
CREATE TABLE actorq_work_scheduler.schedules (
    task text NOT NULL COLLATE pg_catalog."C",
    data bytea NOT NULL
);
CREATE TABLE actorq_work_scheduler.timers (
    key text NOT NULL COLLATE pg_catalog."C",
    at double precision NOT NULL,
    data bytea NOT NULL
);
CREATE TABLE actorq_work_tags.alembic_version (
    version_num character varying(32) NOT NULL
);
CREATE TABLE actorq_work_tags.cancels (
    tag text NOT NULL COLLATE pg_catalog."C",
    data bytea NOT NULL
);
CREATE TABLE actorq_work_tags.feed (
    key text NOT NULL COLLATE pg_catalog."C",
    data bytea NOT NULL
);
CREATE TABLE actorq_work_tags.leader (
    name text NOT NULL COLLATE pg_catalog."C",
    data bytea NOT NULL
);
CREATE TABLE actorq_work_tags.lifted (
    key text NOT NULL COLLATE pg_catalog."C",
    data bytea NOT NULL
);
CREATE TABLE actorq_work_tags.members (
    key text NOT NULL COLLATE pg_catalog."C",
    live text COLLATE pg_catalog."C",
    data bytea NOT NULL
);
CREATE TABLE actorq_work_tags.outbox (
    number bigint NOT NULL,
    data bytea NOT NULL
);
CREATE TABLE actorq_work_tags.tags (
    tag text NOT NULL COLLATE pg_catalog."C",
    data bytea NOT NULL
);
CREATE TABLE actorq_work_tags.timers (
    key text NOT NULL COLLATE pg_catalog."C",
    at double precision NOT NULL,
    data bytea NOT NULL
);
INSERT INTO actorq_rows_batches.alembic_version VALUES
	('batches_1'),
	('shell_1');
INSERT INTO actorq_rows_batches.edges VALUES
	('é3', '\x92a3c3a933a3c3a934'),
	('é103', '\x92a5c3a9313033a5c3a9313034');
INSERT INTO actorq_rows_batches.feed VALUES
	('é3', '\x92a3c3a93394a3c3a935a7627265616b6572a3c3a93708'),
	('é103', '\x92a5c3a931303394a5c3a9313035a36a6f62a5c3a93130376c'),
	('é203', '\x92a5c3a932303394a5c3a9323035a57061757365a5c3a9323037ccd0'),
	('é303', '\x92a5c3a933303394a5c3a9333035a57175657565a5c3a9333037cd0134'),
	('é403', '\x92a5c3a934303394a5c3a9343035a3746167a5c3a9343037cd0198'),
	('é503', '\x92a5c3a935303394a5c3a9353035a47475726ea5c3a9353037cd01fc');
INSERT INTO actorq_rows_batches.groups VALUES
	('é3', 4.5, '\x9ca3c3a933cb4012000000000000cb401600000000000081a6627572696564089183a26964a4c3a93131a47461736ba4c3a93132a56572726f72a4c3a93133919310a4c3a93137121415c3c2c3c2'),
	('é103', 104.5, '\x9ca5c3a9313033cb405a200000000000cb405a60000000000081a963616e63656c6c65646c9183a26964a5c3a9313131a47461736ba5c3a9313132a56572726f72a5c3a9313133919374a5c3a931313776c079c2c3c2c3'),
	('é203', 204.5, '\x9ca5c3a9323033cb4069900000000000cb4069b0000000000081a764656c61796564ccd09183a26964a5c3a9323131a47461736ba5c3a9323132a56572726f72a5c3a93231339193ccd8a5c3a9323137ccdaccdcccddc3c2c3c2'),
	('é303', 304.5, '\x9ca5c3a9333033cb4073080000000000cb407318000000000081a9646973636172646564cd01349183a26964a5c3a9333131a47461736ba5c3a9333132a56572726f72a5c3a93331339193cd013ca5c3a9333137cd013ec0cd0141c2c3c2c3'),
	('é403', 404.5, '\x9ca5c3a9343033cb4079480000000000cb407958000000000081a4646f6e65cd01989183a26964a5c3a9343131a47461736ba5c3a9343132a56572726f72a5c3a93431339193cd01a0a5c3a9343137cd01a2cd01a4cd01a5c3c2c3c2'),
	('é503', 504.5, '\x9ca5c3a9353033cb407f880000000000cb407f98000000000081a57265616479cd01fc9183a26964a5c3a9353131a47461736ba5c3a9353132a56572726f72a5c3a93531339193cd0204a5c3a9353137cd0206c0cd0209c2c3c2c3'),
	('é603', 604.5, '\x9ca5c3a9363033cb4082e40000000000cb4082ec000000000081a772756e6e696e67cd02609183a26964a5c3a9363131a47461736ba5c3a9363132a56572726f72a5c3a93631339193cd0268a5c3a9363137cd026acd026ccd026dc3c2c3c2'),
	('é703', 704.5, '\x9ca5c3a9373033cb4086040000000000cb40860c000000000081a777616974696e67cd02c49183a26964a5c3a9373131a47461736ba5c3a9373132a56572726f72a5c3a93731339193cd02cca5c3a9373137cd02cec0cd02d1c2c3c2c3');
INSERT INTO actorq_rows_batches.leader VALUES
	('é3', '\x97a3c3a93304cb40160000000000000607a3c3a93809'),
	('é103', '\x97a5c3a931303368cb405a6000000000006a6ba5c3a93130386d');
INSERT INTO actorq_rows_batches.marks VALUES
	('é3', '\x92a3c3a933c40134'),
	('é103', '\x92a5c3a9313033c403313034');
INSERT INTO actorq_rows_batches.outbox VALUES
	(3, '\x940392aa636865636b706f696e74a3c3a93691c40138c2'),
	(103, '\x946792a464656164a5c3a931303691c403313038c3'),
	(203, '\x94cccb92a5696e626f78a5c3a932303691c403323038c2'),
	(303, '\x94cd012f92a76d61696c626f78a5c3a933303691c403333038c3'),
	(403, '\x94cd019392a3726177a5c3a934303691c403343038c2'),
	(503, '\x94cd01f792a472756e67a5c3a935303691c403353038c3'),
	(603, '\x94cd025b92a5746f706963a5c3a936303691c403363038c2'),
	(703, '\x94cd02bf92a4776f726ba5c3a937303691c403373038c3');
INSERT INTO actorq_rows_batches.setbacks VALUES
	('é3', '\x92a3c3a933a3c3a934'),
	('é103', '\x92a5c3a9313033a5c3a9313034');
INSERT INTO actorq_rows_batches.timers VALUES
	('é3', 4.5, '\x93a3c3a933cb4012000000000000c40135'),
	('é103', 104.5, '\x93a5c3a9313033cb405a200000000000c403313035');
INSERT INTO actorq_rows_batches.waiters VALUES
	('é3', '\x93a3c3a9330405'),
	('é103', '\x93a5c3a93130336869');
INSERT INTO actorq_rows_coordinator.alembic_version VALUES
	('coordinator_1'),
	('shell_1');
INSERT INTO actorq_rows_coordinator.feed VALUES
	('é3', '\x92a3c3a93394a3c3a935a7627265616b6572a3c3a93708'),
	('é103', '\x92a5c3a931303394a5c3a9313035a36a6f62a5c3a93130376c'),
	('é203', '\x92a5c3a932303394a5c3a9323035a57061757365a5c3a9323037ccd0'),
	('é303', '\x92a5c3a933303394a5c3a9333035a57175657565a5c3a9333037cd0134'),
	('é403', '\x92a5c3a934303394a5c3a9343035a3746167a5c3a9343037cd0198'),
	('é503', '\x92a5c3a935303394a5c3a9353035a47475726ea5c3a9353037cd01fc');
INSERT INTO actorq_rows_coordinator.gates VALUES
	('é3', '\x95a3c3a93394019401a3c3a937cb402100000000000009cb4025000000000000cb40270000000000000c81a4c3a93134cb402f000000000000c3'),
	('é103', '\x95a5c3a931303393029302a5c3a93130376c91a5c3a93131306f81a5c3a9313133cb405ca00000000000c3'),
	('é203', '\x95a5c3a932303396039503a5c3a9323037ccd0cb406a300000000000c3ccd3cb406a900000000000cb406ab00000000000a5c3a9323134ccd781a5c3a9323137cb406b500000000000c2');
INSERT INTO actorq_rows_coordinator.heard VALUES
	('é3', '\x93a3c3a93304cb4016000000000000'),
	('é103', '\x93a5c3a931303368cb405a600000000000');
INSERT INTO actorq_rows_coordinator.leader VALUES
	('é3', '\x97a3c3a93304cb40160000000000000607a3c3a93809'),
	('é103', '\x97a5c3a931303368cb405a6000000000006a6ba5c3a93130386d');
INSERT INTO actorq_rows_coordinator.lines VALUES
	('é3', 'é10', 11, '\x95a3c3a933919401a3c3a937cb402100000000000009a4c3a931300b0c'),
	('é103', 'é109', 110, '\x95a5c3a9313033919302a5c3a93130376ca5c3a93130396e6f'),
	('é203', 'é211', 212, '\x95a5c3a9323033919503a5c3a9323037ccd0cb406a300000000000c3a5c3a9323131ccd4ccd5');
INSERT INTO actorq_rows_coordinator.outbox VALUES
	(3, '\x940392aa636865636b706f696e74a3c3a93691c40138c2'),
	(103, '\x946792a464656164a5c3a931303691c403313038c3'),
	(203, '\x94cccb92a5696e626f78a5c3a932303691c403323038c2'),
	(303, '\x94cd012f92a76d61696c626f78a5c3a933303691c403333038c3'),
	(403, '\x94cd019392a3726177a5c3a934303691c403343038c2'),
	(503, '\x94cd01f792a472756e67a5c3a935303691c403353038c3'),
	(603, '\x94cd025b92a5746f706963a5c3a936303691c403363038c2'),
	(703, '\x94cd02bf92a4776f726ba5c3a937303691c403373038c3');
INSERT INTO actorq_rows_coordinator.permits VALUES
	('é3', 10.5, '\x97a3c3a9330491a3c3a93607a3c3a938cb4023000000000000cb4025000000000000'),
	('é103', 110.5, '\x97a5c3a93130336891a5c3a93130366ba5c3a9313038cb405b600000000000cb405ba00000000000');
INSERT INTO actorq_rows_coordinator.timers VALUES
	('é3', 4.5, '\x93a3c3a933cb4012000000000000c40135'),
	('é103', 104.5, '\x93a5c3a9313033cb405a200000000000c403313035');
INSERT INTO actorq_rows_coordinator.waiters VALUES
	('é3', 'é8', 9, '\x95a3c3a9330491a3c3a936a3c3a93809'),
	('é103', NULL, 109, '\x95a5c3a93130336891a5c3a9313036c06d');
INSERT INTO actorq_rows_dispatcher.alembic_version VALUES
	('dispatcher_1'),
	('shell_1');
INSERT INTO actorq_rows_dispatcher.aliases VALUES
	('é3', 5.5, '\x93a3c3a933a3c3a934cb4016000000000000'),
	('é103', 105.5, '\x93a5c3a9313033a5c3a9313034cb405a600000000000');
INSERT INTO actorq_rows_dispatcher.catalogues VALUES
	('é3', '\x93a3c3a933cb40120000000000009194a3c3a937a3c3a9389391a4c3a9313293a4c3a93136cb4031800000000000a464726f70c402313996a4c3a93232c4023233a3616c6cc21acb403b800000000000'),
	('é103', '\x93a5c3a9313033cb405a2000000000009194a5c3a9313037a5c3a9313038c0c0'),
	('é203', '\x93a5c3a9323033cb40699000000000009194a5c3a9323037a5c3a93230389391a5c3a932313293a5c3a9323136cb406b300000000000a77265706c616365c40332313996a5c3a9323232c403323233a4736b6970c2cce2cb406c700000000000');
INSERT INTO actorq_rows_dispatcher.cutoffs VALUES
	('é3', '\x93a3c3a933a3c3a934a3c3a935'),
	('é103', '\x93a5c3a9313033a5c3a9313034a5c3a9313035');
INSERT INTO actorq_rows_dispatcher.feed VALUES
	('é3', '\x92a3c3a93394a3c3a935a7627265616b6572a3c3a93708'),
	('é103', '\x92a5c3a931303394a5c3a9313035a36a6f62a5c3a93130376c'),
	('é203', '\x92a5c3a932303394a5c3a9323035a57061757365a5c3a9323037ccd0'),
	('é303', '\x92a5c3a933303394a5c3a9333035a57175657565a5c3a9333037cd0134'),
	('é403', '\x92a5c3a934303394a5c3a9343035a3746167a5c3a9343037cd0198'),
	('é503', '\x92a5c3a935303394a5c3a9353035a47475726ea5c3a9353037cd01fc');
INSERT INTO actorq_rows_dispatcher.jobs VALUES
	('é3', 'buried', 'é5', 10, 'é12', 7.5, '\xdc001da3c3a933a3c3a934a3c3a935a6627572696564cb401e000000000000c40138090aa4c3a931320d0e0fa4c3a93136cb4031800000000000c4023138cb4033800000000000a4c3a93230a4c3a93231a4c3a9323217cb4038800000000000191acb403b8000000000009195cb403e800000000000a4c3a9333120a4c3a93333a4c3a9333491a4c3a933369227289c81a4c3a934352ea4c3a93437c3c298a4c3a9353235a4c3a935349138913ac2a4c3a936303d929193a4c3a93636a4c3a93637c402363889a26964a4c3a93731a5746f74616c48a4646f6e6549a66661696c65644aa963616e63656c6c65644ba96469736361726465644ca67365616c6564c2a66572726f72739183a26964a4c3a93830a47461736ba4c3a93831a56572726f72a4c3a93832aa637265617465645f6174d6ff00000053c3a4c3a93835c3c2c3a4c3a93839c3'),
	('é103', 'cancelled', 'é105', 110, NULL, 107.5, '\xdc001da5c3a9313033a5c3a9313034a5c3a9313035a963616e63656c6c6564cb405ae00000000000c4033130386d6ec0717273a5c3a9313136cb405d600000000000c403313138cb405de00000000000a5c3a9313230a5c3a9313231a5c3a93132327bcb405f2000000000007d7ecb405fe000000000009195cb4060500000000000a5c3a9313331cc84a5c3a9313333a5c3a931333491a5c3a9313336c0c0c3'),
	('é203', 'delayed', 'é205', 210, 'é212', 207.5, '\xdc001da5c3a9323033a5c3a9323034a5c3a9323035a764656c61796564cb4069f00000000000c403323038ccd1ccd2a5c3a9323132ccd5ccd6ccd7a5c3a9323136cb406b300000000000c403323138cb406b700000000000a5c3a9323230a5c3a9323231a5c3a9323232ccdfcb406c100000000000cce1cce2cb406c7000000000009195cb406cd00000000000a5c3a9323331cce8a5c3a9323333a5c3a932333491a5c3a932333692ccefccf09c81a5c3a9323435ccf6a5c3a9323437c3c298a5c3a9323532ccfda5c3a932353491cd010091cd0102c2a5c3a9323630cd0105929193a5c3a9323636a5c3a9323637c40332363889a26964a5c3a9323731a5746f74616ccd0110a4646f6e65cd0111a66661696c6564cd0112a963616e63656c6c6564cd0113a9646973636172646564cd0114a67365616c6564c2a66572726f72739183a26964a5c3a9323830a47461736ba5c3a9323831a56572726f72a5c3a9323832aa637265617465645f6174d6ff0000011bc3a5c3a9323835c3c2c3a5c3a9323839c3'),
	('é303', 'discarded', 'é305', 310, NULL, 307.5, '\xdc001da5c3a9333033a5c3a9333034a5c3a9333035a9646973636172646564cb4073380000000000c403333038cd0135cd0136c0cd0139cd013acd013ba5c3a9333136cb4073d80000000000c403333138cb4073f80000000000a5c3a9333230a5c3a9333231a5c3a9333232cd0143cb4074480000000000cd0145cd0146cb40747800000000009195cb4074a80000000000a5c3a9333331cd014ca5c3a9333333a5c3a933333491a5c3a9333336c0c0c3'),
	('é403', 'done', 'é405', 410, 'é412', 407.5, '\xdc001da5c3a9343033a5c3a9343034a5c3a9343035a4646f6e65cb4079780000000000c403343038cd0199cd019aa5c3a9343132cd019dcd019ecd019fa5c3a9343136cb407a180000000000c403343138cb407a380000000000a5c3a9343230a5c3a9343231a5c3a9343232cd01a7cb407a880000000000cd01a9cd01aacb407ab800000000009195cb407ae80000000000a5c3a9343331cd01b0a5c3a9343333a5c3a934333491a5c3a934333692cd01b7cd01b89c81a5c3a9343435cd01bea5c3a9343437c3c298a5c3a9343532cd01c5a5c3a934353491cd01c891cd01cac2a5c3a9343630cd01cd929193a5c3a9343636a5c3a9343637c40334363889a26964a5c3a9343731a5746f74616ccd01d8a4646f6e65cd01d9a66661696c6564cd01daa963616e63656c6c6564cd01dba9646973636172646564cd01dca67365616c6564c2a66572726f72739183a26964a5c3a9343830a47461736ba5c3a9343831a56572726f72a5c3a9343832aa637265617465645f6174d6ff000001e3c3a5c3a9343835c3c2c3a5c3a9343839c3'),
	('é503', 'ready', 'é505', 510, NULL, 507.5, '\xdc001da5c3a9353033a5c3a9353034a5c3a9353035a57265616479cb407fb80000000000c403353038cd01fdcd01fec0cd0201cd0202cd0203a5c3a9353136cb40802c0000000000c403353138cb40803c0000000000a5c3a9353230a5c3a9353231a5c3a9353232cd020bcb4080640000000000cd020dcd020ecb40807c00000000009195cb4080940000000000a5c3a9353331cd0214a5c3a9353333a5c3a935333491a5c3a9353336c0c0c3'),
	('é603', 'running', 'é605', 610, 'é612', 607.5, '\xdc001da5c3a9363033a5c3a9363034a5c3a9363035a772756e6e696e67cb4082fc0000000000c403363038cd0261cd0262a5c3a9363132cd0265cd0266cd0267a5c3a9363136cb40834c0000000000c403363138cb40835c0000000000a5c3a9363230a5c3a9363231a5c3a9363232cd026fcb4083840000000000cd0271cd0272cb40839c00000000009195cb4083b40000000000a5c3a9363331cd0278a5c3a9363333a5c3a936333491a5c3a936333692cd027fcd02809c81a5c3a9363435cd0286a5c3a9363437c3c298a5c3a9363532cd028da5c3a936353491cd029091cd0292c2a5c3a9363630cd0295929193a5c3a9363636a5c3a9363637c40336363889a26964a5c3a9363731a5746f74616ccd02a0a4646f6e65cd02a1a66661696c6564cd02a2a963616e63656c6c6564cd02a3a9646973636172646564cd02a4a67365616c6564c2a66572726f72739183a26964a5c3a9363830a47461736ba5c3a9363831a56572726f72a5c3a9363832aa637265617465645f6174d6ff000002abc3a5c3a9363835c3c2c3a5c3a9363839c3'),
	('é703', 'waiting', 'é705', 710, NULL, 707.5, '\xdc001da5c3a9373033a5c3a9373034a5c3a9373035a777616974696e67cb40861c0000000000c403373038cd02c5cd02c6c0cd02c9cd02cacd02cba5c3a9373136cb40866c0000000000c403373138cb40867c0000000000a5c3a9373230a5c3a9373231a5c3a9373232cd02d3cb4086a40000000000cd02d5cd02d6cb4086bc00000000009195cb4086d40000000000a5c3a9373331cd02dca5c3a9373333a5c3a937333491a5c3a9373336c0c0c3');
INSERT INTO actorq_rows_dispatcher.leader VALUES
	('é3', '\x97a3c3a93304cb40160000000000000607a3c3a93809'),
	('é103', '\x97a5c3a931303368cb405a6000000000006a6ba5c3a93130386d');
INSERT INTO actorq_rows_dispatcher.outbox VALUES
	(3, '\x940392aa636865636b706f696e74a3c3a93691c40138c2'),
	(103, '\x946792a464656164a5c3a931303691c403313038c3'),
	(203, '\x94cccb92a5696e626f78a5c3a932303691c403323038c2'),
	(303, '\x94cd012f92a76d61696c626f78a5c3a933303691c403333038c3'),
	(403, '\x94cd019392a3726177a5c3a934303691c403343038c2'),
	(503, '\x94cd01f792a472756e67a5c3a935303691c403353038c3'),
	(603, '\x94cd025b92a5746f706963a5c3a936303691c403363038c2'),
	(703, '\x94cd02bf92a4776f726ba5c3a937303691c403373038c3');
INSERT INTO actorq_rows_dispatcher.outputs VALUES
	('é3', '\x92a3c3a93393a3c3a935a3c3a936c40137'),
	('é103', '\x92a5c3a931303393a5c3a9313035a5c3a9313036c403313037');
INSERT INTO actorq_rows_dispatcher.outstanding VALUES
	('é3', 'é8', 'é4', 5, '\x97a3c3a933a3c3a93405cb401a000000000000a3c3a938c291a4c3a93131'),
	('é103', NULL, 'é104', 105, '\x97a5c3a9313033a5c3a931303469cb405aa00000000000c0c391a5c3a9313131');
INSERT INTO actorq_rows_dispatcher.queues VALUES
	('é3', '\x96a3c3a93381a66275726965640681a662757269656409cb40250000000000000b91a4c3a93133'),
	('é103', '\x96a5c3a931303381a963616e63656c6c65646a81a963616e63656c6c65646dcb405ba000000000006f91a5c3a9313133'),
	('é203', '\x96a5c3a932303381a764656c61796564ccce81a764656c61796564ccd1cb406a500000000000ccd391a5c3a9323133'),
	('é303', '\x96a5c3a933303381a9646973636172646564cd013281a9646973636172646564cd0135cb4073680000000000cd013791a5c3a9333133'),
	('é403', '\x96a5c3a934303381a4646f6e65cd019681a4646f6e65cd0199cb4079a80000000000cd019b91a5c3a9343133'),
	('é503', '\x96a5c3a935303381a57265616479cd01fa81a57265616479cd01fdcb407fe80000000000cd01ff91a5c3a9353133'),
	('é603', '\x96a5c3a936303381a772756e6e696e67cd025e81a772756e6e696e67cd0261cb4083140000000000cd026391a5c3a9363133'),
	('é703', '\x96a5c3a937303381a777616974696e67cd02c281a777616974696e67cd02c5cb4086340000000000cd02c791a5c3a9373133');
INSERT INTO actorq_rows_dispatcher.runs VALUES
	('é3', '\x95a3c3a93396a3c3a936c40137a3616c6cc20acb4027000000000000cb4029000000000000a4c3a931330e'),
	('é103', '\x95a5c3a9313033c0cb405aa00000000000a5c3a93130376c'),
	('é203', '\x95a5c3a932303396a5c3a9323036c403323037a4736b6970c2ccd2cb406a700000000000cb406a900000000000a5c3a9323133ccd6');
INSERT INTO actorq_rows_dispatcher.sweeps VALUES
	('é3', 25.5, '\x9ea3c3a93304a3c3a935cb401a0000000000009194a3c3a939a7627265616b6572a4c3a931310c9946a4c3a93135a4c3a93136a4c3a93137a2696491a4c3a93230c2c3cb4037800000000000cb4039800000000000a4c3a93237cb403c8000000000001d1e1fcb4040400000000000c2'),
	('é103', NULL, '\x9ea5c3a931303368a5c3a9313035cb405aa000000000009194a5c3a9313039a36a6f62a5c3a931313170c0c0c0cb405de0000000000078797acb405ee00000000000c2'),
	('é203', 225.5, '\x9ea5c3a9323033cccca5c3a9323035cb4069d000000000009194a5c3a9323039a57061757365a5c3a9323131ccd49946a5c3a9323135a5c3a9323136a5c3a9323137a374616791a5c3a9323230c2c3cb406bf00000000000cb406c300000000000a5c3a9323237cb406c900000000000cce5cce6cce7cb406d100000000000c2'),
	('é303', NULL, '\x9ea5c3a9333033cd0130a5c3a9333035cb40732800000000009194a5c3a9333039a57175657565a5c3a9333131cd0138c0c0c0cb4073f80000000000cd0140cd0141cd0142cb4074380000000000c2'),
	('é403', 425.5, '\x9ea5c3a9343033cd0194a5c3a9343035cb40796800000000009194a5c3a9343039a3746167a5c3a9343131cd019c9946a5c3a9343135a5c3a9343136a5c3a9343137a5717565756591a5c3a9343230c2c3cb407a780000000000cb407a980000000000a5c3a9343237cb407ac80000000000cd01adcd01aecd01afcb407b080000000000c2'),
	('é503', NULL, '\x9ea5c3a9353033cd01f8a5c3a9353035cb407fa800000000009194a5c3a9353039a47475726ea5c3a9353131cd0200c0c0c0cb40803c0000000000cd0208cd0209cd020acb40805c0000000000c2');
INSERT INTO actorq_rows_dispatcher.tallies VALUES
	('é3', '\x94a3c3a9330405cb401a000000000000'),
	('é103', '\x94a5c3a93130336869cb405aa00000000000');
INSERT INTO actorq_rows_dispatcher.tasks VALUES
	('é3', 'é27', '\x93a3c3a93394a3c3a935a3c3a9369391a4c3a9313093a4c3a93134cb402f000000000000a464726f70c402313796a4c3a93230c4023231a3616c6cc218cb4039800000000000a4c3a93237'),
	('é103', NULL, '\x93a5c3a931303394a5c3a9313035a5c3a9313036c0c0c0'),
	('é203', 'é227', '\x93a5c3a932303394a5c3a9323035a5c3a93230369391a5c3a932313093a5c3a9323134cb406af00000000000a77265706c616365c40332313796a5c3a9323230c403323231a4736b6970c2cce0cb406c300000000000a5c3a9323237');
INSERT INTO actorq_rows_dispatcher.timers VALUES
	('é3', 4.5, '\x93a3c3a933cb4012000000000000c40135'),
	('é103', 104.5, '\x93a5c3a9313033cb405a200000000000c403313035');
INSERT INTO actorq_rows_dispatcher.unique_keys VALUES
	('é3', '\x94a3c3a933a3c3a934cb4016000000000000a3c3a936'),
	('é103', '\x94a5c3a9313033a5c3a9313034cb405a600000000000a5c3a9313036');
INSERT INTO actorq_rows_dispatcher.workers VALUES
	('é3', '\x98a3c3a933cb4012000000000000cb401600000000000006cb401e00000000000091a3c3a939a4c3a931300b'),
	('é103', '\x98a5c3a9313033cb405a200000000000cb405a6000000000006acb405ae0000000000091a5c3a9313039a5c3a93131306f');
INSERT INTO actorq_rows_scheduler.alembic_version VALUES
	('scheduler_1'),
	('shell_1');
INSERT INTO actorq_rows_scheduler.feed VALUES
	('é3', '\x92a3c3a93394a3c3a935a7627265616b6572a3c3a93708'),
	('é103', '\x92a5c3a931303394a5c3a9313035a36a6f62a5c3a93130376c'),
	('é203', '\x92a5c3a932303394a5c3a9323035a57061757365a5c3a9323037ccd0'),
	('é303', '\x92a5c3a933303394a5c3a9333035a57175657565a5c3a9333037cd0134'),
	('é403', '\x92a5c3a934303394a5c3a9343035a3746167a5c3a9343037cd0198'),
	('é503', '\x92a5c3a935303394a5c3a9353035a47475726ea5c3a9353037cd01fc');
INSERT INTO actorq_rows_scheduler.leader VALUES
	('é3', '\x97a3c3a93304cb40160000000000000607a3c3a93809'),
	('é103', '\x97a5c3a931303368cb405a6000000000006a6ba5c3a93130386d');
INSERT INTO actorq_rows_scheduler.outbox VALUES
	(3, '\x940392aa636865636b706f696e74a3c3a93691c40138c2'),
	(103, '\x946792a464656164a5c3a931303691c403313038c3'),
	(203, '\x94cccb92a5696e626f78a5c3a932303691c403323038c2'),
	(303, '\x94cd012f92a76d61696c626f78a5c3a933303691c403333038c3'),
	(403, '\x94cd019392a3726177a5c3a934303691c403343038c2'),
	(503, '\x94cd01f792a472756e67a5c3a935303691c403353038c3'),
	(603, '\x94cd025b92a5746f706963a5c3a936303691c403363038c2'),
	(703, '\x94cd02bf92a4776f726ba5c3a937303691c403373038c3');
INSERT INTO actorq_rows_scheduler.schedules VALUES
	('é3', '\x96a3c3a9330496a3c3a937c40138a3616c6cc30bcb4029000000000000c2cb402d000000000000cb402f000000000000'),
	('é103', '\x96a5c3a931303368c0c3cb405b200000000000cb405b600000000000'),
	('é203', '\x96a5c3a9323033cccc96a5c3a9323037c403323038a4736b6970c3ccd3cb406a900000000000c2cb406ad00000000000cb406af00000000000');
INSERT INTO actorq_rows_scheduler.timers VALUES
	('é3', 4.5, '\x93a3c3a933cb4012000000000000c40135'),
	('é103', 104.5, '\x93a5c3a9313033cb405a200000000000c403313035');
INSERT INTO actorq_rows_tags.alembic_version VALUES
	('tags_1'),
	('shell_1');
INSERT INTO actorq_rows_tags.cancels VALUES
	('é3', '\x93a3c3a93304a3c3a935'),
	('é103', '\x93a5c3a931303368a5c3a9313035');
INSERT INTO actorq_rows_tags.feed VALUES
	('é3', '\x92a3c3a93394a3c3a935a7627265616b6572a3c3a93708'),
	('é103', '\x92a5c3a931303394a5c3a9313035a36a6f62a5c3a93130376c'),
	('é203', '\x92a5c3a932303394a5c3a9323035a57061757365a5c3a9323037ccd0'),
	('é303', '\x92a5c3a933303394a5c3a9333035a57175657565a5c3a9333037cd0134'),
	('é403', '\x92a5c3a934303394a5c3a9343035a3746167a5c3a9343037cd0198'),
	('é503', '\x92a5c3a935303394a5c3a9353035a47475726ea5c3a9353037cd01fc');
INSERT INTO actorq_rows_tags.leader VALUES
	('é3', '\x97a3c3a93304cb40160000000000000607a3c3a93809'),
	('é103', '\x97a5c3a931303368cb405a6000000000006a6ba5c3a93130386d');
INSERT INTO actorq_rows_tags.lifted VALUES
	('é3', '\x91a3c3a933'),
	('é103', '\x91a5c3a9313033');
INSERT INTO actorq_rows_tags.members VALUES
	('é3', 'é5', '\x94a3c3a933a3c3a9350607'),
	('é103', NULL, '\x94a5c3a9313033c06a6b');
INSERT INTO actorq_rows_tags.outbox VALUES
	(3, '\x940392aa636865636b706f696e74a3c3a93691c40138c2'),
	(103, '\x946792a464656164a5c3a931303691c403313038c3'),
	(203, '\x94cccb92a5696e626f78a5c3a932303691c403323038c2'),
	(303, '\x94cd012f92a76d61696c626f78a5c3a933303691c403333038c3'),
	(403, '\x94cd019392a3726177a5c3a934303691c403343038c2'),
	(503, '\x94cd01f792a472756e67a5c3a935303691c403353038c3'),
	(603, '\x94cd025b92a5746f706963a5c3a936303691c403363038c2'),
	(703, '\x94cd02bf92a4776f726ba5c3a937303691c403373038c3');
INSERT INTO actorq_rows_tags.tags VALUES
	('é3', '\x92a3c3a93304'),
	('é103', '\x92a5c3a931303368');
INSERT INTO actorq_rows_tags.timers VALUES
	('é3', 4.5, '\x93a3c3a933cb4012000000000000c40135'),
	('é103', 104.5, '\x93a5c3a9313033cb405a200000000000c403313035');
INSERT INTO actorq_work_batches.alembic_version VALUES
	('batches_1'),
	('shell_1');
INSERT INTO actorq_work_batches.groups VALUES
	('batch', 1800000000, '\x9ca56261746368cb41dad27480000000cb41dad274800000008090919301ae62617463683a636f6d706c6574650101ffc2c2c3c2');
INSERT INTO actorq_work_batches.leader VALUES
	('batches', '\x97a76261746368657301cb41dad274800000000100b06663366331373265643833376434666104');
INSERT INTO actorq_work_batches.timers VALUES
	('batch', 1802592000, '\x93a56261746368cb41dadc57c0000000c40f9333a6666f72676574a56261746368');
INSERT INTO actorq_work_coordinator.alembic_version VALUES
	('coordinator_1'),
	('shell_1');
INSERT INTO actorq_work_coordinator.gates VALUES
	('concurrency limit one', '\x95b5636f6e63757272656e6379206c696d6974206f6e6593029302a36f6e650191a6756e697175650080c2');
INSERT INTO actorq_work_coordinator.leader VALUES
	('coordinator', '\x97ab636f6f7264696e61746f7201cb41dad274800000000200b03561366165353437653333616238636402');
INSERT INTO actorq_work_coordinator.permits VALUES
	('unique', 1800000005, '\x97a6756e697175650191b5636f6e63757272656e6379206c696d6974206f6e6501a9696e626f7820726566cb41dad27480000000cb41dad27481400000');
INSERT INTO actorq_work_coordinator.timers VALUES
	('audit', 1800000005, '\x93a56175646974cb41dad27481400000c4099333a56175646974a0');
INSERT INTO actorq_work_dispatcher.alembic_version VALUES
	('dispatcher_1'),
	('shell_1');
INSERT INTO actorq_work_dispatcher.jobs VALUES
	('delayed', 'delayed', 'default', 2, 'overdue
000001800000006', 1800000000, '\xdc001da764656c61796564a46563686fa764656661756c74a764656c61796564cb41dad27480000000c4899ea764656c61796564a46563686fa764656661756c74c44e7b2276616c7565223a5b393030373139393235343734303939332c313138303539313632303731373431313330333432342c302e312c22736dc3a5222c6e756c6c2c7b2261223a747275657d5d7dcb41dad27480000000c0cb41dad27480400000cb0000000000000000c400c290c0c0c00102b76f7665726475650a303030303031383030303030303036010000a0cb0000000000000000c400cb41dad27480400000a0a0a000cb00000000000000000000cb00000000000000009090c0c0c2'),
	('unique', 'ready', 'default', 4, NULL, 1800000000, '\xdc001da6756e69717565a46563686fa764656661756c74a57265616479cb41dad27480000000c49a9ea6756e69717565a46563686fa764656661756c74c44e7b2276616c7565223a5b393030373139393235343734303939332c313138303539313632303731373431313330333432342c302e312c22736dc3a5222c6e756c6c2c7b2261223a747275657d5d7dcb41dad27480000000c0cb0000000000000000cb0000000000000000c400c291a6757365723a37c093a36b657900a56d65726765c00304c0010000a0cb0000000000000000c400cb0000000000000000a0a0a000cb00000000000000000000cb00000000000000009090c09c81a6757365723a3703a36b6579c2c2c0c0c2a0c2c2c2a0c2'),
	('batch:0', 'ready', 'default', 6, NULL, 1800000000, '\xdc001da762617463683a30a46563686fa764656661756c74a57265616479cb41dad27480000000c4969ea762617463683a30a46563686fa764656661756c74c44e7b2276616c7565223a5b393030373139393235343734303939332c313138303539313632303731373431313330333432342c302e312c22736dc3a5222c6e756c6c2c7b2261223a747275657d5d7dcb41dad27480000000c0cb0000000000000000cb0000000000000000c400c290c0c098a5626174636800a09090c2a0000506c0010000a0cb0000000000000000c400cb0000000000000000a0a0a000cb00000000000000000000cb00000000000000009090c09cc0a0c2c298a5626174636800a09090c2a000c0c2a0c2c2c2a0c2'),
	('batch:complete', 'waiting', 'default', 8, 'group batch', 1800000000, '\xdc001dae62617463683a636f6d706c657465a46563686fa764656661756c74a777616974696e67cb41dad27480000000c49d9eae62617463683a636f6d706c657465a46563686fa764656661756c74c44e7b2276616c7565223a5b393030373139393235343734303939332c313138303539313632303731373431313330333432342c302e312c22736dc3a5222c6e756c6c2c7b2261223a747275657d5d7dcb41dad27480000000c0cb0000000000000000cb0000000000000000c400c290c0c098a56261746368ffa09090c2a0010708ab67726f7570206261746368010000a0cb0000000000000000c400cb0000000000000000be626174636820626174636820686173206d656d6265727320746f20656e64a0a000cb00000000000000000000cb00000000000000009090c09cc0a0c2c298a56261746368ffa09090c2a001c0c2a0c2c2c2a0c2');
INSERT INTO actorq_work_dispatcher.leader VALUES
	('dispatcher', '\x97aa6469737061746368657201cb41dad274800000000900b06665393938383930346137396639353702');
INSERT INTO actorq_work_dispatcher.queues VALUES
	('default', '\x96a764656661756c7483a5726561647902a764656c6179656401a777616974696e670180cb00000000000000000090');
INSERT INTO actorq_work_dispatcher.timers VALUES
	('overdue', 1800000006, '\x93a76f766572647565ce6b49d206c40b9333a76f766572647565a0');
INSERT INTO actorq_work_dispatcher.unique_keys VALUES
	('key', '\x94a36b6579a6756e69717565cb0000000000000000a0');
INSERT INTO actorq_work_scheduler.alembic_version VALUES
	('scheduler_1'),
	('shell_1');
INSERT INTO actorq_work_scheduler.leader VALUES
	('scheduler', '\x97a97363686564756c657201cb41dad274800000000100b06664656330313731636136626633636304');
INSERT INTO actorq_work_scheduler.schedules VALUES
	('nightly', '\x96a76e696768746c790196a6406461696c79c4027b7da46f6e6365c200cb0000000000000000c2cb41dad2acc0000000cb0000000000000000');
INSERT INTO actorq_work_scheduler.timers VALUES
	('delayed 1', 1800000001, '\x93a964656c617965642031cb41dad27480400000c4159528a764656c6179656401cb41dad27480400000c0'),
	('cron
nightly', 1800057600, '\x93ac63726f6e0a6e696768746c79cb41dad2acc0000000c40f9333a463726f6ea76e696768746c79');
INSERT INTO actorq_work_tags.alembic_version VALUES
	('tags_1'),
	('shell_1');
INSERT INTO actorq_work_tags.leader VALUES
	('tags', '\x97a47461677301cb41dad274800000000100b03262656465313735613033363663356602');
INSERT INTO actorq_work_tags.members VALUES
	('user:7
unique', 'user:7', '\x94ad757365723a370a756e69717565a6757365723a370303');
INSERT INTO actorq_work_tags.tags VALUES
	('user:7', '\x92a6757365723a3701');
ALTER TABLE ONLY actorq_rows_batches.alembic_version
    ADD CONSTRAINT alembic_version_pkc PRIMARY KEY (version_num);
ALTER TABLE ONLY actorq_rows_batches.edges
    ADD CONSTRAINT edges_pkey PRIMARY KEY (key);
ALTER TABLE ONLY actorq_rows_batches.feed
    ADD CONSTRAINT feed_pkey PRIMARY KEY (key);
ALTER TABLE ONLY actorq_rows_batches.groups
    ADD CONSTRAINT groups_pkey PRIMARY KEY (id);
ALTER TABLE ONLY actorq_rows_batches.leader
    ADD CONSTRAINT leader_pkey PRIMARY KEY (name);
ALTER TABLE ONLY actorq_rows_batches.marks
    ADD CONSTRAINT marks_pkey PRIMARY KEY (key);
ALTER TABLE ONLY actorq_rows_batches.outbox
    ADD CONSTRAINT outbox_pkey PRIMARY KEY (number);
ALTER TABLE ONLY actorq_rows_batches.setbacks
    ADD CONSTRAINT setbacks_pkey PRIMARY KEY (key);
ALTER TABLE ONLY actorq_rows_batches.timers
    ADD CONSTRAINT timers_pkey PRIMARY KEY (key);
ALTER TABLE ONLY actorq_rows_batches.waiters
    ADD CONSTRAINT waiters_pkey PRIMARY KEY (id);
ALTER TABLE ONLY actorq_rows_coordinator.alembic_version
    ADD CONSTRAINT alembic_version_pkc PRIMARY KEY (version_num);
ALTER TABLE ONLY actorq_rows_coordinator.feed
    ADD CONSTRAINT feed_pkey PRIMARY KEY (key);
ALTER TABLE ONLY actorq_rows_coordinator.gates
    ADD CONSTRAINT gates_pkey PRIMARY KEY (key);
ALTER TABLE ONLY actorq_rows_coordinator.heard
    ADD CONSTRAINT heard_pkey PRIMARY KEY (sender);
ALTER TABLE ONLY actorq_rows_coordinator.leader
    ADD CONSTRAINT leader_pkey PRIMARY KEY (name);
ALTER TABLE ONLY actorq_rows_coordinator.lines
    ADD CONSTRAINT lines_pkey PRIMARY KEY (key);
ALTER TABLE ONLY actorq_rows_coordinator.outbox
    ADD CONSTRAINT outbox_pkey PRIMARY KEY (number);
ALTER TABLE ONLY actorq_rows_coordinator.permits
    ADD CONSTRAINT permits_pkey PRIMARY KEY (id);
ALTER TABLE ONLY actorq_rows_coordinator.timers
    ADD CONSTRAINT timers_pkey PRIMARY KEY (key);
ALTER TABLE ONLY actorq_rows_coordinator.waiters
    ADD CONSTRAINT waiters_pkey PRIMARY KEY (id);
ALTER TABLE ONLY actorq_rows_dispatcher.alembic_version
    ADD CONSTRAINT alembic_version_pkc PRIMARY KEY (version_num);
ALTER TABLE ONLY actorq_rows_dispatcher.aliases
    ADD CONSTRAINT aliases_pkey PRIMARY KEY (id);
ALTER TABLE ONLY actorq_rows_dispatcher.catalogues
    ADD CONSTRAINT catalogues_pkey PRIMARY KEY (digest);
ALTER TABLE ONLY actorq_rows_dispatcher.cutoffs
    ADD CONSTRAINT cutoffs_pkey PRIMARY KEY (key);
ALTER TABLE ONLY actorq_rows_dispatcher.feed
    ADD CONSTRAINT feed_pkey PRIMARY KEY (key);
ALTER TABLE ONLY actorq_rows_dispatcher.jobs
    ADD CONSTRAINT jobs_pkey PRIMARY KEY (id);
ALTER TABLE ONLY actorq_rows_dispatcher.leader
    ADD CONSTRAINT leader_pkey PRIMARY KEY (name);
ALTER TABLE ONLY actorq_rows_dispatcher.outbox
    ADD CONSTRAINT outbox_pkey PRIMARY KEY (number);
ALTER TABLE ONLY actorq_rows_dispatcher.outputs
    ADD CONSTRAINT outputs_pkey PRIMARY KEY (key);
ALTER TABLE ONLY actorq_rows_dispatcher.outstanding
    ADD CONSTRAINT outstanding_pkey PRIMARY KEY (key);
ALTER TABLE ONLY actorq_rows_dispatcher.queues
    ADD CONSTRAINT queues_pkey PRIMARY KEY (name);
ALTER TABLE ONLY actorq_rows_dispatcher.runs
    ADD CONSTRAINT runs_pkey PRIMARY KEY (task);
ALTER TABLE ONLY actorq_rows_dispatcher.sweeps
    ADD CONSTRAINT sweeps_pkey PRIMARY KEY (id);
ALTER TABLE ONLY actorq_rows_dispatcher.tallies
    ADD CONSTRAINT tallies_pkey PRIMARY KEY (task);
ALTER TABLE ONLY actorq_rows_dispatcher.tasks
    ADD CONSTRAINT tasks_pkey PRIMARY KEY (name);
ALTER TABLE ONLY actorq_rows_dispatcher.timers
    ADD CONSTRAINT timers_pkey PRIMARY KEY (key);
ALTER TABLE ONLY actorq_rows_dispatcher.unique_keys
    ADD CONSTRAINT unique_keys_pkey PRIMARY KEY (key);
ALTER TABLE ONLY actorq_rows_dispatcher.workers
    ADD CONSTRAINT workers_pkey PRIMARY KEY (name);
ALTER TABLE ONLY actorq_rows_scheduler.alembic_version
    ADD CONSTRAINT alembic_version_pkc PRIMARY KEY (version_num);
ALTER TABLE ONLY actorq_rows_scheduler.feed
    ADD CONSTRAINT feed_pkey PRIMARY KEY (key);
ALTER TABLE ONLY actorq_rows_scheduler.leader
    ADD CONSTRAINT leader_pkey PRIMARY KEY (name);
ALTER TABLE ONLY actorq_rows_scheduler.outbox
    ADD CONSTRAINT outbox_pkey PRIMARY KEY (number);
ALTER TABLE ONLY actorq_rows_scheduler.schedules
    ADD CONSTRAINT schedules_pkey PRIMARY KEY (task);
ALTER TABLE ONLY actorq_rows_scheduler.timers
    ADD CONSTRAINT timers_pkey PRIMARY KEY (key);
ALTER TABLE ONLY actorq_rows_tags.alembic_version
    ADD CONSTRAINT alembic_version_pkc PRIMARY KEY (version_num);
ALTER TABLE ONLY actorq_rows_tags.cancels
    ADD CONSTRAINT cancels_pkey PRIMARY KEY (tag);
ALTER TABLE ONLY actorq_rows_tags.feed
    ADD CONSTRAINT feed_pkey PRIMARY KEY (key);
ALTER TABLE ONLY actorq_rows_tags.leader
    ADD CONSTRAINT leader_pkey PRIMARY KEY (name);
ALTER TABLE ONLY actorq_rows_tags.lifted
    ADD CONSTRAINT lifted_pkey PRIMARY KEY (key);
ALTER TABLE ONLY actorq_rows_tags.members
    ADD CONSTRAINT members_pkey PRIMARY KEY (key);
ALTER TABLE ONLY actorq_rows_tags.outbox
    ADD CONSTRAINT outbox_pkey PRIMARY KEY (number);
ALTER TABLE ONLY actorq_rows_tags.tags
    ADD CONSTRAINT tags_pkey PRIMARY KEY (tag);
ALTER TABLE ONLY actorq_rows_tags.timers
    ADD CONSTRAINT timers_pkey PRIMARY KEY (key);
ALTER TABLE ONLY actorq_work_batches.alembic_version
    ADD CONSTRAINT alembic_version_pkc PRIMARY KEY (version_num);
ALTER TABLE ONLY actorq_work_batches.edges
    ADD CONSTRAINT edges_pkey PRIMARY KEY (key);
ALTER TABLE ONLY actorq_work_batches.feed
    ADD CONSTRAINT feed_pkey PRIMARY KEY (key);
ALTER TABLE ONLY actorq_work_batches.groups
    ADD CONSTRAINT groups_pkey PRIMARY KEY (id);
ALTER TABLE ONLY actorq_work_batches.leader
    ADD CONSTRAINT leader_pkey PRIMARY KEY (name);
ALTER TABLE ONLY actorq_work_batches.marks
    ADD CONSTRAINT marks_pkey PRIMARY KEY (key);
ALTER TABLE ONLY actorq_work_batches.outbox
    ADD CONSTRAINT outbox_pkey PRIMARY KEY (number);
ALTER TABLE ONLY actorq_work_batches.setbacks
    ADD CONSTRAINT setbacks_pkey PRIMARY KEY (key);
ALTER TABLE ONLY actorq_work_batches.timers
    ADD CONSTRAINT timers_pkey PRIMARY KEY (key);
ALTER TABLE ONLY actorq_work_batches.waiters
    ADD CONSTRAINT waiters_pkey PRIMARY KEY (id);
ALTER TABLE ONLY actorq_work_coordinator.alembic_version
    ADD CONSTRAINT alembic_version_pkc PRIMARY KEY (version_num);
ALTER TABLE ONLY actorq_work_coordinator.feed
    ADD CONSTRAINT feed_pkey PRIMARY KEY (key);
ALTER TABLE ONLY actorq_work_coordinator.gates
    ADD CONSTRAINT gates_pkey PRIMARY KEY (key);
ALTER TABLE ONLY actorq_work_coordinator.heard
    ADD CONSTRAINT heard_pkey PRIMARY KEY (sender);
ALTER TABLE ONLY actorq_work_coordinator.leader
    ADD CONSTRAINT leader_pkey PRIMARY KEY (name);
ALTER TABLE ONLY actorq_work_coordinator.lines
    ADD CONSTRAINT lines_pkey PRIMARY KEY (key);
ALTER TABLE ONLY actorq_work_coordinator.outbox
    ADD CONSTRAINT outbox_pkey PRIMARY KEY (number);
ALTER TABLE ONLY actorq_work_coordinator.permits
    ADD CONSTRAINT permits_pkey PRIMARY KEY (id);
ALTER TABLE ONLY actorq_work_coordinator.timers
    ADD CONSTRAINT timers_pkey PRIMARY KEY (key);
ALTER TABLE ONLY actorq_work_coordinator.waiters
    ADD CONSTRAINT waiters_pkey PRIMARY KEY (id);
ALTER TABLE ONLY actorq_work_dispatcher.alembic_version
    ADD CONSTRAINT alembic_version_pkc PRIMARY KEY (version_num);
ALTER TABLE ONLY actorq_work_dispatcher.aliases
    ADD CONSTRAINT aliases_pkey PRIMARY KEY (id);
ALTER TABLE ONLY actorq_work_dispatcher.catalogues
    ADD CONSTRAINT catalogues_pkey PRIMARY KEY (digest);
ALTER TABLE ONLY actorq_work_dispatcher.cutoffs
    ADD CONSTRAINT cutoffs_pkey PRIMARY KEY (key);
ALTER TABLE ONLY actorq_work_dispatcher.feed
    ADD CONSTRAINT feed_pkey PRIMARY KEY (key);
ALTER TABLE ONLY actorq_work_dispatcher.jobs
    ADD CONSTRAINT jobs_pkey PRIMARY KEY (id);
ALTER TABLE ONLY actorq_work_dispatcher.leader
    ADD CONSTRAINT leader_pkey PRIMARY KEY (name);
ALTER TABLE ONLY actorq_work_dispatcher.outbox
    ADD CONSTRAINT outbox_pkey PRIMARY KEY (number);
ALTER TABLE ONLY actorq_work_dispatcher.outputs
    ADD CONSTRAINT outputs_pkey PRIMARY KEY (key);
ALTER TABLE ONLY actorq_work_dispatcher.outstanding
    ADD CONSTRAINT outstanding_pkey PRIMARY KEY (key);
ALTER TABLE ONLY actorq_work_dispatcher.queues
    ADD CONSTRAINT queues_pkey PRIMARY KEY (name);
ALTER TABLE ONLY actorq_work_dispatcher.runs
    ADD CONSTRAINT runs_pkey PRIMARY KEY (task);
ALTER TABLE ONLY actorq_work_dispatcher.sweeps
    ADD CONSTRAINT sweeps_pkey PRIMARY KEY (id);
ALTER TABLE ONLY actorq_work_dispatcher.tallies
    ADD CONSTRAINT tallies_pkey PRIMARY KEY (task);
ALTER TABLE ONLY actorq_work_dispatcher.tasks
    ADD CONSTRAINT tasks_pkey PRIMARY KEY (name);
ALTER TABLE ONLY actorq_work_dispatcher.timers
    ADD CONSTRAINT timers_pkey PRIMARY KEY (key);
ALTER TABLE ONLY actorq_work_dispatcher.unique_keys
    ADD CONSTRAINT unique_keys_pkey PRIMARY KEY (key);
ALTER TABLE ONLY actorq_work_dispatcher.workers
    ADD CONSTRAINT workers_pkey PRIMARY KEY (name);
ALTER TABLE ONLY actorq_work_scheduler.alembic_version
    ADD CONSTRAINT alembic_version_pkc PRIMARY KEY (version_num);
ALTER TABLE ONLY actorq_work_scheduler.feed
    ADD CONSTRAINT feed_pkey PRIMARY KEY (key);
ALTER TABLE ONLY actorq_work_scheduler.leader
    ADD CONSTRAINT leader_pkey PRIMARY KEY (name);
ALTER TABLE ONLY actorq_work_scheduler.outbox
    ADD CONSTRAINT outbox_pkey PRIMARY KEY (number);
ALTER TABLE ONLY actorq_work_scheduler.schedules
    ADD CONSTRAINT schedules_pkey PRIMARY KEY (task);
ALTER TABLE ONLY actorq_work_scheduler.timers
    ADD CONSTRAINT timers_pkey PRIMARY KEY (key);
ALTER TABLE ONLY actorq_work_tags.alembic_version
    ADD CONSTRAINT alembic_version_pkc PRIMARY KEY (version_num);
ALTER TABLE ONLY actorq_work_tags.cancels
    ADD CONSTRAINT cancels_pkey PRIMARY KEY (tag);
ALTER TABLE ONLY actorq_work_tags.feed
    ADD CONSTRAINT feed_pkey PRIMARY KEY (key);
ALTER TABLE ONLY actorq_work_tags.leader
    ADD CONSTRAINT leader_pkey PRIMARY KEY (name);
ALTER TABLE ONLY actorq_work_tags.lifted
    ADD CONSTRAINT lifted_pkey PRIMARY KEY (key);
ALTER TABLE ONLY actorq_work_tags.members
    ADD CONSTRAINT members_pkey PRIMARY KEY (key);
ALTER TABLE ONLY actorq_work_tags.outbox
    ADD CONSTRAINT outbox_pkey PRIMARY KEY (number);
ALTER TABLE ONLY actorq_work_tags.tags
    ADD CONSTRAINT tags_pkey PRIMARY KEY (tag);
ALTER TABLE ONLY actorq_work_tags.timers
    ADD CONSTRAINT timers_pkey PRIMARY KEY (key);
CREATE INDEX groups_by_created_at ON actorq_rows_batches.groups USING btree (created_at);
CREATE INDEX timers_by_at ON actorq_rows_batches.timers USING btree (at);
CREATE INDEX lines_by_gate ON actorq_rows_coordinator.lines USING btree (gate, place);
CREATE INDEX permits_by_audit_at ON actorq_rows_coordinator.permits USING btree (audit_at);
CREATE INDEX timers_by_at ON actorq_rows_coordinator.timers USING btree (at);
CREATE INDEX waiters_by_line ON actorq_rows_coordinator.waiters USING btree (line, place) WHERE (line IS NOT NULL);
CREATE INDEX aliases_by_at ON actorq_rows_dispatcher.aliases USING btree (at);
CREATE INDEX jobs_by_holder ON actorq_rows_dispatcher.jobs USING btree (holder, changed_at) WHERE (holder IS NOT NULL);
CREATE INDEX jobs_by_state ON actorq_rows_dispatcher.jobs USING btree (state, queue, moved);
CREATE INDEX outstanding_by_holder ON actorq_rows_dispatcher.outstanding USING btree (holder) WHERE (holder IS NOT NULL);
CREATE INDEX outstanding_by_lane ON actorq_rows_dispatcher.outstanding USING btree (lane, number);
CREATE INDEX sweeps_by_posted_at ON actorq_rows_dispatcher.sweeps USING btree (posted_at) WHERE (posted_at IS NOT NULL);
CREATE INDEX tasks_by_scheduled_by ON actorq_rows_dispatcher.tasks USING btree (scheduled_by) WHERE (scheduled_by IS NOT NULL);
CREATE INDEX timers_by_at ON actorq_rows_dispatcher.timers USING btree (at);
CREATE INDEX timers_by_at ON actorq_rows_scheduler.timers USING btree (at);
CREATE INDEX members_by_live ON actorq_rows_tags.members USING btree (live, key) WHERE (live IS NOT NULL);
CREATE INDEX timers_by_at ON actorq_rows_tags.timers USING btree (at);
CREATE INDEX groups_by_created_at ON actorq_work_batches.groups USING btree (created_at);
CREATE INDEX timers_by_at ON actorq_work_batches.timers USING btree (at);
CREATE INDEX lines_by_gate ON actorq_work_coordinator.lines USING btree (gate, place);
CREATE INDEX permits_by_audit_at ON actorq_work_coordinator.permits USING btree (audit_at);
CREATE INDEX timers_by_at ON actorq_work_coordinator.timers USING btree (at);
CREATE INDEX waiters_by_line ON actorq_work_coordinator.waiters USING btree (line, place) WHERE (line IS NOT NULL);
CREATE INDEX aliases_by_at ON actorq_work_dispatcher.aliases USING btree (at);
CREATE INDEX jobs_by_holder ON actorq_work_dispatcher.jobs USING btree (holder, changed_at) WHERE (holder IS NOT NULL);
CREATE INDEX jobs_by_state ON actorq_work_dispatcher.jobs USING btree (state, queue, moved);
CREATE INDEX outstanding_by_holder ON actorq_work_dispatcher.outstanding USING btree (holder) WHERE (holder IS NOT NULL);
CREATE INDEX outstanding_by_lane ON actorq_work_dispatcher.outstanding USING btree (lane, number);
CREATE INDEX sweeps_by_posted_at ON actorq_work_dispatcher.sweeps USING btree (posted_at) WHERE (posted_at IS NOT NULL);
CREATE INDEX tasks_by_scheduled_by ON actorq_work_dispatcher.tasks USING btree (scheduled_by) WHERE (scheduled_by IS NOT NULL);
CREATE INDEX timers_by_at ON actorq_work_dispatcher.timers USING btree (at);
CREATE INDEX timers_by_at ON actorq_work_scheduler.timers USING btree (at);
CREATE INDEX members_by_live ON actorq_work_tags.members USING btree (live, key) WHERE (live IS NOT NULL);
CREATE INDEX timers_by_at ON actorq_work_tags.timers USING btree (at);
