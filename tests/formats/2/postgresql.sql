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
    rank text NOT NULL COLLATE pg_catalog."C",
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
CREATE TABLE actorq_rows_batches.unburied (
    key text NOT NULL COLLATE pg_catalog."C",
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
CREATE TABLE actorq_rows_coordinator.gate_tenants (
    key text NOT NULL COLLATE pg_catalog."C",
    data bytea NOT NULL
);
CREATE TABLE actorq_rows_coordinator.gates (
    key text NOT NULL COLLATE pg_catalog."C",
    rank text NOT NULL COLLATE pg_catalog."C",
    data bytea NOT NULL
);
CREATE TABLE actorq_rows_coordinator.heard (
    sender text NOT NULL COLLATE pg_catalog."C",
    data bytea NOT NULL
);
CREATE TABLE actorq_rows_coordinator.last_uses (
    gate text NOT NULL COLLATE pg_catalog."C",
    job text NOT NULL COLLATE pg_catalog."C",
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
CREATE TABLE actorq_rows_dispatcher.backlogs (
    key text NOT NULL COLLATE pg_catalog."C",
    data bytea NOT NULL
);
CREATE TABLE actorq_rows_dispatcher.catalogues (
    digest text NOT NULL COLLATE pg_catalog."C",
    data bytea NOT NULL
);
CREATE TABLE actorq_rows_dispatcher.causes (
    id text NOT NULL COLLATE pg_catalog."C",
    rank text NOT NULL COLLATE pg_catalog."C",
    data bytea NOT NULL
);
CREATE TABLE actorq_rows_dispatcher.cutoffs (
    key text NOT NULL COLLATE pg_catalog."C",
    data bytea NOT NULL
);
CREATE TABLE actorq_rows_dispatcher.failures (
    id text NOT NULL COLLATE pg_catalog."C",
    cause text NOT NULL COLLATE pg_catalog."C",
    moved bigint NOT NULL,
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
CREATE TABLE actorq_rows_dispatcher.order_lines (
    key text NOT NULL COLLATE pg_catalog."C",
    rank text NOT NULL COLLATE pg_catalog."C",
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
CREATE TABLE actorq_rows_dispatcher.schedule_tags (
    key text NOT NULL COLLATE pg_catalog."C",
    data bytea NOT NULL
);
CREATE TABLE actorq_rows_dispatcher.scheduled_calls (
    id text NOT NULL COLLATE pg_catalog."C",
    data bytea NOT NULL
);
CREATE TABLE actorq_rows_dispatcher.signals (
    key text NOT NULL COLLATE pg_catalog."C",
    unread_in text COLLATE pg_catalog."C",
    number bigint NOT NULL,
    data bytea NOT NULL
);
CREATE TABLE actorq_rows_dispatcher.step_logs (
    key text NOT NULL COLLATE pg_catalog."C",
    data bytea NOT NULL
);
CREATE TABLE actorq_rows_dispatcher.steps (
    key text NOT NULL COLLATE pg_catalog."C",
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
CREATE TABLE actorq_rows_dispatcher.tenants (
    key text NOT NULL COLLATE pg_catalog."C",
    rank text NOT NULL COLLATE pg_catalog."C",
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
    rank text NOT NULL COLLATE pg_catalog."C",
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
    rank text NOT NULL COLLATE pg_catalog."C",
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
    rank text NOT NULL COLLATE pg_catalog."C",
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
CREATE TABLE actorq_work_batches.unburied (
    key text NOT NULL COLLATE pg_catalog."C",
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
CREATE TABLE actorq_work_coordinator.gate_tenants (
    key text NOT NULL COLLATE pg_catalog."C",
    data bytea NOT NULL
);
CREATE TABLE actorq_work_coordinator.gates (
    key text NOT NULL COLLATE pg_catalog."C",
    rank text NOT NULL COLLATE pg_catalog."C",
    data bytea NOT NULL
);
CREATE TABLE actorq_work_coordinator.heard (
    sender text NOT NULL COLLATE pg_catalog."C",
    data bytea NOT NULL
);
CREATE TABLE actorq_work_coordinator.last_uses (
    gate text NOT NULL COLLATE pg_catalog."C",
    job text NOT NULL COLLATE pg_catalog."C",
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
CREATE TABLE actorq_work_dispatcher.backlogs (
    key text NOT NULL COLLATE pg_catalog."C",
    data bytea NOT NULL
);
CREATE TABLE actorq_work_dispatcher.catalogues (
    digest text NOT NULL COLLATE pg_catalog."C",
    data bytea NOT NULL
);
CREATE TABLE actorq_work_dispatcher.causes (
    id text NOT NULL COLLATE pg_catalog."C",
    rank text NOT NULL COLLATE pg_catalog."C",
    data bytea NOT NULL
);
CREATE TABLE actorq_work_dispatcher.cutoffs (
    key text NOT NULL COLLATE pg_catalog."C",
    data bytea NOT NULL
);
CREATE TABLE actorq_work_dispatcher.failures (
    id text NOT NULL COLLATE pg_catalog."C",
    cause text NOT NULL COLLATE pg_catalog."C",
    moved bigint NOT NULL,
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
CREATE TABLE actorq_work_dispatcher.order_lines (
    key text NOT NULL COLLATE pg_catalog."C",
    rank text NOT NULL COLLATE pg_catalog."C",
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
CREATE TABLE actorq_work_dispatcher.schedule_tags (
    key text NOT NULL COLLATE pg_catalog."C",
    data bytea NOT NULL
);
CREATE TABLE actorq_work_dispatcher.scheduled_calls (
    id text NOT NULL COLLATE pg_catalog."C",
    data bytea NOT NULL
);
CREATE TABLE actorq_work_dispatcher.signals (
    key text NOT NULL COLLATE pg_catalog."C",
    unread_in text COLLATE pg_catalog."C",
    number bigint NOT NULL,
    data bytea NOT NULL
);
CREATE TABLE actorq_work_dispatcher.step_logs (
    key text NOT NULL COLLATE pg_catalog."C",
    data bytea NOT NULL
);
CREATE TABLE actorq_work_dispatcher.steps (
    key text NOT NULL COLLATE pg_catalog."C",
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
CREATE TABLE actorq_work_dispatcher.tenants (
    key text NOT NULL COLLATE pg_catalog."C",
    rank text NOT NULL COLLATE pg_catalog."C",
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
    rank text NOT NULL COLLATE pg_catalog."C",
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
    rank text NOT NULL COLLATE pg_catalog."C",
    data bytea NOT NULL
);
CREATE TABLE actorq_work_tags.timers (
    key text NOT NULL COLLATE pg_catalog."C",
    at double precision NOT NULL,
    data bytea NOT NULL
);
INSERT INTO actorq_rows_batches.alembic_version VALUES
	('batches_2'),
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
	('é3', 4.5, '1
00000000004500000
é3', '\x9fa3c3a933cb4012000000000000cb401600000000000081a6627572696564089183a26964a4c3a93131a47461736ba4c3a93132a56572726f72a4c3a93133919310a4c3a93137121415c3c2c3c281a66275726965641c911e812021'),
	('é103', 104.5, '3
09999999895500000
é103', '\x9fa5c3a9313033cb405a200000000000cb405a60000000000081a963616e63656c6c65646c9183a26964a5c3a9313131a47461736ba5c3a9313132a56572726f72a5c3a9313133919374a5c3a931313776c079c2c3c2c381a963616e63656c6c6564cc8091cc8281cc84cc85'),
	('é203', 204.5, '1
00000000204500000
é203', '\x9fa5c3a9323033cb4069900000000000cb4069b0000000000081a764656c61796564ccd09183a26964a5c3a9323131a47461736ba5c3a9323132a56572726f72a5c3a93231339193ccd8a5c3a9323137ccdaccdcccddc3c2c3c281a764656c61796564cce491cce681cce8cce9'),
	('é303', 304.5, '3
09999999695500000
é303', '\x9fa5c3a9333033cb4073080000000000cb407318000000000081a9646973636172646564cd01349183a26964a5c3a9333131a47461736ba5c3a9333132a56572726f72a5c3a93331339193cd013ca5c3a9333137cd013ec0cd0141c2c3c2c381a9646973636172646564cd014891cd014a81cd014ccd014d'),
	('é403', 404.5, '1
00000000404500000
é403', '\x9fa5c3a9343033cb4079480000000000cb407958000000000081a4646f6e65cd01989183a26964a5c3a9343131a47461736ba5c3a9343132a56572726f72a5c3a93431339193cd01a0a5c3a9343137cd01a2cd01a4cd01a5c3c2c3c281a4646f6e65cd01ac91cd01ae81cd01b0cd01b1'),
	('é503', 504.5, '1
00000000504500000
é503', '\x9fa5c3a9353033cb407f880000000000cb407f98000000000081a57265616479cd01fc9183a26964a5c3a9353131a47461736ba5c3a9353132a56572726f72a5c3a93531339193cd0204a5c3a9353137cd0206c0cd0209c2c3c2c381a57265616479cd021091cd021281cd0214cd0215'),
	('é603', 604.5, '1
00000000604500000
é603', '\x9fa5c3a9363033cb4082e40000000000cb4082ec000000000081a772756e6e696e67cd02609183a26964a5c3a9363131a47461736ba5c3a9363132a56572726f72a5c3a93631339193cd0268a5c3a9363137cd026acd026ccd026dc3c2c3c281a772756e6e696e67cd027491cd027681cd0278cd0279'),
	('é703', 704.5, '3
09999999295500000
é703', '\x9fa5c3a9373033cb4086040000000000cb40860c000000000081a777616974696e67cd02c49183a26964a5c3a9373131a47461736ba5c3a9373132a56572726f72a5c3a93731339193cd02cca5c3a9373137cd02cec0cd02d1c2c3c2c381a777616974696e67cd02d891cd02da81cd02dccd02dd');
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
	(303, '\x94cd012f92a36c6f77a5c3a933303691c403333038c3'),
	(403, '\x94cd019392a76d61696c626f78a5c3a934303691c403343038c2'),
	(503, '\x94cd01f792a672616e6b6564a5c3a935303691c403353038c3'),
	(603, '\x94cd025b92a3726177a5c3a936303691c403363038c2'),
	(703, '\x94cd02bf92a472756e67a5c3a937303691c403373038c3'),
	(803, '\x94cd032392a5746f706963a5c3a938303691c403383038c2'),
	(903, '\x94cd038792a4776f726ba5c3a939303691c403393038c3');
INSERT INTO actorq_rows_batches.setbacks VALUES
	('é3', '\x92a3c3a933a3c3a934'),
	('é103', '\x92a5c3a9313033a5c3a9313034');
INSERT INTO actorq_rows_batches.timers VALUES
	('é3', 4.5, '\x93a3c3a933cb4012000000000000c40135'),
	('é103', 104.5, '\x93a5c3a9313033cb405a200000000000c403313035');
INSERT INTO actorq_rows_batches.unburied VALUES
	('é3', '\x93a3c3a933a662757269656405'),
	('é103', '\x93a5c3a9313033a963616e63656c6c656469'),
	('é203', '\x93a5c3a9323033a764656c61796564cccd'),
	('é303', '\x93a5c3a9333033a9646973636172646564cd0131'),
	('é403', '\x93a5c3a9343033a4646f6e65cd0195'),
	('é503', '\x93a5c3a9353033a57265616479cd01f9'),
	('é603', '\x93a5c3a9363033a772756e6e696e67cd025d'),
	('é703', '\x93a5c3a9373033a777616974696e67cd02c1');
INSERT INTO actorq_rows_batches.waiters VALUES
	('é3', '\x93a3c3a9330405'),
	('é103', '\x93a5c3a93130336869');
INSERT INTO actorq_rows_coordinator.alembic_version VALUES
	('coordinator_4'),
	('shell_1');
INSERT INTO actorq_rows_coordinator.feed VALUES
	('é3', '\x92a3c3a93394a3c3a935a7627265616b6572a3c3a93708'),
	('é103', '\x92a5c3a931303394a5c3a9313035a36a6f62a5c3a93130376c'),
	('é203', '\x92a5c3a932303394a5c3a9323035a57061757365a5c3a9323037ccd0'),
	('é303', '\x92a5c3a933303394a5c3a9333035a57175657565a5c3a9333037cd0134'),
	('é403', '\x92a5c3a934303394a5c3a9343035a3746167a5c3a9343037cd0198'),
	('é503', '\x92a5c3a935303394a5c3a9353035a47475726ea5c3a9353037cd01fc');
INSERT INTO actorq_rows_coordinator.gate_tenants VALUES
	('é3', '\x93a3c3a9330405'),
	('é103', '\x93a5c3a93130336869');
INSERT INTO actorq_rows_coordinator.gates VALUES
	('é3', '09999999999999987
1
é3', '\x97a3c3a93394019501a3c3a937cb402100000000000009c3cb4027000000000000cb40290000000000000d81a4c3a93135cb4030800000000000c2811314811617'),
	('é103', '09999999999999888
1
é103', '\x97a5c3a931303393029402a5c3a93130376cc391a5c3a93131317081a5c3a9313134cb405ce00000000000c281767781797a'),
	('é203', '09999999999999784
0
é203', '\x97a5c3a932303396039603a5c3a9323037ccd0cb406a300000000000c3c2ccd4cb406ab00000000000cb406ad00000000000a5c3a9323135ccd881a5c3a9323138cb406b700000000000c381ccdeccdf81cce1cce2');
INSERT INTO actorq_rows_coordinator.heard VALUES
	('é3', '\x93a3c3a93304cb4016000000000000'),
	('é103', '\x93a5c3a931303368cb405a600000000000');
INSERT INTO actorq_rows_coordinator.last_uses VALUES
	('é3', 'é4', '\x92a3c3a933a3c3a934'),
	('é103', 'é104', '\x92a5c3a9313033a5c3a9313034');
INSERT INTO actorq_rows_coordinator.leader VALUES
	('é3', '\x97a3c3a93304cb40160000000000000607a3c3a93809'),
	('é103', '\x97a5c3a931303368cb405a6000000000006a6ba5c3a93130386d');
INSERT INTO actorq_rows_coordinator.lines VALUES
	('é3', 'é11', 12, '\x95a3c3a933919501a3c3a937cb402100000000000009c3a4c3a931310c0d'),
	('é103', 'é110', 111, '\x95a5c3a9313033919402a5c3a93130376cc3a5c3a93131306f70'),
	('é203', 'é212', 213, '\x95a5c3a9323033919603a5c3a9323037ccd0cb406a300000000000c3c2a5c3a9323132ccd5ccd6');
INSERT INTO actorq_rows_coordinator.outbox VALUES
	(3, '\x940392aa636865636b706f696e74a3c3a93691c40138c2'),
	(103, '\x946792a464656164a5c3a931303691c403313038c3'),
	(203, '\x94cccb92a5696e626f78a5c3a932303691c403323038c2'),
	(303, '\x94cd012f92a36c6f77a5c3a933303691c403333038c3'),
	(403, '\x94cd019392a76d61696c626f78a5c3a934303691c403343038c2'),
	(503, '\x94cd01f792a672616e6b6564a5c3a935303691c403353038c3'),
	(603, '\x94cd025b92a3726177a5c3a936303691c403363038c2'),
	(703, '\x94cd02bf92a472756e67a5c3a937303691c403373038c3'),
	(803, '\x94cd032392a5746f706963a5c3a938303691c403383038c2'),
	(903, '\x94cd038792a4776f726ba5c3a939303691c403393038c3');
INSERT INTO actorq_rows_coordinator.permits VALUES
	('é3', 10.5, '\x97a3c3a9330491a3c3a93607a3c3a938cb4023000000000000cb4025000000000000'),
	('é103', 110.5, '\x97a5c3a93130336891a5c3a93130366ba5c3a9313038cb405b600000000000cb405ba00000000000');
INSERT INTO actorq_rows_coordinator.timers VALUES
	('é3', 4.5, '\x93a3c3a933cb4012000000000000c40135'),
	('é103', 104.5, '\x93a5c3a9313033cb405a200000000000c403313035');
INSERT INTO actorq_rows_coordinator.waiters VALUES
	('é3', 'é8', 9, '\x96a3c3a9330491a3c3a936a3c3a93809a4c3a93130'),
	('é103', NULL, 109, '\x96a5c3a93130336891a5c3a9313036c06da5c3a9313130');
INSERT INTO actorq_rows_dispatcher.alembic_version VALUES
	('dispatcher_5'),
	('shell_1');
INSERT INTO actorq_rows_dispatcher.aliases VALUES
	('é3', 5.5, '\x93a3c3a933a3c3a934cb4016000000000000'),
	('é103', 105.5, '\x93a5c3a9313033a5c3a9313034cb405a600000000000');
INSERT INTO actorq_rows_dispatcher.backlogs VALUES
	('é3', '\x99a3c3a93381050681080981a4c3a93131920e0fcb4030800000000000cb4031800000000000cb4032800000000000cb403380000000000094cb4035800000000000161718'),
	('é103', '\x99a5c3a931303381696a816c6d81a5c3a931313192c073cb405d200000000000cb405d600000000000cb405da00000000000cb405de0000000000094cb405e6000000000007a7b7c');
INSERT INTO actorq_rows_dispatcher.catalogues VALUES
	('é3', '\x93a3c3a933cb40120000000000009197a3c3a937a3c3a9389591a4c3a9313294a4c3a93136cb4031800000000000a464726f70c2c4023230a4c3a9323195a4c3a93234a4c3a932351b1da8636f6e74696e756597a4c3a93333c4023334a3616c6cc325cb4043400000000000c402333991a4c3a93431919501a4c3a93435cb40474000000000002fc39191a4c3a93532'),
	('é103', '\x93a5c3a9313033cb405a2000000000009197a5c3a9313037a5c3a9313038c0c091a5c3a9313134919402a5c3a931313877c291919291a5c3a93132369192a5c3a931323991cc84'),
	('é203', '\x93a5c3a9323033cb40699000000000009197a5c3a9323037a5c3a93230389591a5c3a932313294a5c3a9323136cb406b300000000000a77265706c616365c2c403323230a5c3a932323195a5c3a9323234a5c3a9323235cce3cce5a8636f6e74696e756597a5c3a9323333c403323334a4736b6970c3ccedcb406dd00000000000c40332333991a5c3a9323431919603a5c3a9323435ccf6cb406ef00000000000c3c29191c0');
INSERT INTO actorq_rows_dispatcher.causes VALUES
	('é3', 'False
09999999999999994
é3', '\x94a3c3a933a3c3a934c206'),
	('é103', 'True
09999999999999894
é103', '\x94a5c3a9313033a5c3a9313034c36a');
INSERT INTO actorq_rows_dispatcher.cutoffs VALUES
	('é3', '\x93a3c3a933a3c3a934a3c3a935'),
	('é103', '\x93a5c3a9313033a5c3a9313034a5c3a9313035');
INSERT INTO actorq_rows_dispatcher.failures VALUES
	('é3', 'é4', 5, '\x95a3c3a933a3c3a93405cb401a000000000000a3c3a937'),
	('é103', 'é104', 105, '\x95a5c3a9313033a5c3a931303469cb405aa00000000000a5c3a9313037');
INSERT INTO actorq_rows_dispatcher.feed VALUES
	('é3', '\x92a3c3a93394a3c3a935a7627265616b6572a3c3a93708'),
	('é103', '\x92a5c3a931303394a5c3a9313035a36a6f62a5c3a93130376c'),
	('é203', '\x92a5c3a932303394a5c3a9323035a57061757365a5c3a9323037ccd0'),
	('é303', '\x92a5c3a933303394a5c3a9333035a57175657565a5c3a9333037cd0134'),
	('é403', '\x92a5c3a934303394a5c3a9343035a3746167a5c3a9343037cd0198'),
	('é503', '\x92a5c3a935303394a5c3a9353035a47475726ea5c3a9353037cd01fc');
INSERT INTO actorq_rows_dispatcher.jobs VALUES
	('é3', 'buried', 'é5', 10, 'é12', 7.5, '\xdc001fa3c3a933a3c3a934a3c3a935a6627572696564cb401e000000000000c40138090aa4c3a931320d0e0fa4c3a93136cb4031800000000000c4023138cb4033800000000000a4c3a93230a4c3a93231a4c3a9323217cb4038800000000000191acb403b8000000000009195cb403e800000000000a4c3a9333120a4c3a93333a4c3a9333491a4c3a93336922728dc001781a4c3a934352ea4c3a93437c3c29aa4c3a9353235a4c3a935349138913ac2a4c3a936303dcb404f400000000000c2929194a4c3a93638a4c3a93639c4023730c40237318aa26964a4c3a93734a5746f74616c4ba4646f6e654ca66661696c65644da963616e63656c6c65644ea96469736361726465644fa67365616c6564c3a66572726f72739183a26964a4c3a93833a47461736ba4c3a93834a56572726f72a4c3a93835aa637265617465645f6174d6ff00000056a8756e62757269656481a662757269656459c3a4c3a93931c3c2c3a4c3a93935c3c2a4c3a9393881a5c3a931303166c29695a5c3a9313037a5c3a93130386e70a8636f6e74696e7565c3a5c3a9313135a5c3a9313136a5c3a931313776a5c3a931313992a5c3a93132327bc3c292cc80cc81c3c403313331a5c3a9313332'),
	('é103', 'cancelled', 'é105', 110, NULL, 107.5, '\xdc001fa5c3a9313033a5c3a9313034a5c3a9313035a963616e63656c6c6564cb405ae00000000000c4033130386d6ec0717273a5c3a9313136cb405d600000000000c403313138cb405de00000000000a5c3a9313230a5c3a9313231a5c3a93132327bcb405f2000000000007d7ecb405fe000000000009195cb4060500000000000a5c3a9313331cc84a5c3a9313333a5c3a931333491a5c3a9313336c0c0c3c403313432a5c3a9313433'),
	('é203', 'delayed', 'é205', 210, 'é212', 207.5, '\xdc001fa5c3a9323033a5c3a9323034a5c3a9323035a764656c61796564cb4069f00000000000c403323038ccd1ccd2a5c3a9323132ccd5ccd6ccd7a5c3a9323136cb406b300000000000c403323138cb406b700000000000a5c3a9323230a5c3a9323231a5c3a9323232ccdfcb406c100000000000cce1cce2cb406c7000000000009195cb406cd00000000000a5c3a9323331cce8a5c3a9323333a5c3a932333491a5c3a932333692ccefccf0dc001781a5c3a9323435ccf6a5c3a9323437c3c29aa5c3a9323532ccfda5c3a932353491cd010091cd0102c2a5c3a9323630cd0105cb4070680000000000c2929194a5c3a9323638a5c3a9323639c403323730c4033237318aa26964a5c3a9323734a5746f74616ccd0113a4646f6e65cd0114a66661696c6564cd0115a963616e63656c6c6564cd0116a9646973636172646564cd0117a67365616c6564c3a66572726f72739183a26964a5c3a9323833a47461736ba5c3a9323834a56572726f72a5c3a9323835aa637265617465645f6174d6ff0000011ea8756e62757269656481a764656c61796564cd0121c3a5c3a9323931c3c2c3a5c3a9323935c3c2a5c3a932393881a5c3a9333031cd012ec29695a5c3a9333037a5c3a9333038cd0136cd0138a8636f6e74696e7565c3a5c3a9333135a5c3a9333136a5c3a9333137cd013ea5c3a933313992a5c3a9333232cd0143c3c292cd0148cd0149c3c403333331a5c3a9333332'),
	('é303', 'discarded', 'é305', 310, NULL, 307.5, '\xdc001fa5c3a9333033a5c3a9333034a5c3a9333035a9646973636172646564cb4073380000000000c403333038cd0135cd0136c0cd0139cd013acd013ba5c3a9333136cb4073d80000000000c403333138cb4073f80000000000a5c3a9333230a5c3a9333231a5c3a9333232cd0143cb4074480000000000cd0145cd0146cb40747800000000009195cb4074a80000000000a5c3a9333331cd014ca5c3a9333333a5c3a933333491a5c3a9333336c0c0c3c403333432a5c3a9333433'),
	('é403', 'done', 'é405', 410, 'é412', 407.5, '\xdc001fa5c3a9343033a5c3a9343034a5c3a9343035a4646f6e65cb4079780000000000c403343038cd0199cd019aa5c3a9343132cd019dcd019ecd019fa5c3a9343136cb407a180000000000c403343138cb407a380000000000a5c3a9343230a5c3a9343231a5c3a9343232cd01a7cb407a880000000000cd01a9cd01aacb407ab800000000009195cb407ae80000000000a5c3a9343331cd01b0a5c3a9343333a5c3a934333491a5c3a934333692cd01b7cd01b8dc001781a5c3a9343435cd01bea5c3a9343437c3c29aa5c3a9343532cd01c5a5c3a934353491cd01c891cd01cac2a5c3a9343630cd01cdcb407ce80000000000c2929194a5c3a9343638a5c3a9343639c403343730c4033437318aa26964a5c3a9343734a5746f74616ccd01dba4646f6e65cd01dca66661696c6564cd01dda963616e63656c6c6564cd01dea9646973636172646564cd01dfa67365616c6564c3a66572726f72739183a26964a5c3a9343833a47461736ba5c3a9343834a56572726f72a5c3a9343835aa637265617465645f6174d6ff000001e6a8756e62757269656481a4646f6e65cd01e9c3a5c3a9343931c3c2c3a5c3a9343935c3c2a5c3a934393881a5c3a9353031cd01f6c29695a5c3a9353037a5c3a9353038cd01fecd0200a8636f6e74696e7565c3a5c3a9353135a5c3a9353136a5c3a9353137cd0206a5c3a935313992a5c3a9353232cd020bc3c292cd0210cd0211c3c403353331a5c3a9353332'),
	('é503', 'ready', 'é505', 510, NULL, 507.5, '\xdc001fa5c3a9353033a5c3a9353034a5c3a9353035a57265616479cb407fb80000000000c403353038cd01fdcd01fec0cd0201cd0202cd0203a5c3a9353136cb40802c0000000000c403353138cb40803c0000000000a5c3a9353230a5c3a9353231a5c3a9353232cd020bcb4080640000000000cd020dcd020ecb40807c00000000009195cb4080940000000000a5c3a9353331cd0214a5c3a9353333a5c3a935333491a5c3a9353336c0c0c3c403353432a5c3a9353433'),
	('é603', 'running', 'é605', 610, 'é612', 607.5, '\xdc001fa5c3a9363033a5c3a9363034a5c3a9363035a772756e6e696e67cb4082fc0000000000c403363038cd0261cd0262a5c3a9363132cd0265cd0266cd0267a5c3a9363136cb40834c0000000000c403363138cb40835c0000000000a5c3a9363230a5c3a9363231a5c3a9363232cd026fcb4083840000000000cd0271cd0272cb40839c00000000009195cb4083b40000000000a5c3a9363331cd0278a5c3a9363333a5c3a936333491a5c3a936333692cd027fcd0280dc001781a5c3a9363435cd0286a5c3a9363437c3c29aa5c3a9363532cd028da5c3a936353491cd029091cd0292c2a5c3a9363630cd0295cb4084b40000000000c2929194a5c3a9363638a5c3a9363639c403363730c4033637318aa26964a5c3a9363734a5746f74616ccd02a3a4646f6e65cd02a4a66661696c6564cd02a5a963616e63656c6c6564cd02a6a9646973636172646564cd02a7a67365616c6564c3a66572726f72739183a26964a5c3a9363833a47461736ba5c3a9363834a56572726f72a5c3a9363835aa637265617465645f6174d6ff000002aea8756e62757269656481a772756e6e696e67cd02b1c3a5c3a9363931c3c2c3a5c3a9363935c3c2a5c3a936393881a5c3a9373031cd02bec29695a5c3a9373037a5c3a9373038cd02c6cd02c8a8636f6e74696e7565c3a5c3a9373135a5c3a9373136a5c3a9373137cd02cea5c3a937313992a5c3a9373232cd02d3c3c292cd02d8cd02d9c3c403373331a5c3a9373332'),
	('é703', 'waiting', 'é705', 710, NULL, 707.5, '\xdc001fa5c3a9373033a5c3a9373034a5c3a9373035a777616974696e67cb40861c0000000000c403373038cd02c5cd02c6c0cd02c9cd02cacd02cba5c3a9373136cb40866c0000000000c403373138cb40867c0000000000a5c3a9373230a5c3a9373231a5c3a9373232cd02d3cb4086a40000000000cd02d5cd02d6cb4086bc00000000009195cb4086d40000000000a5c3a9373331cd02dca5c3a9373333a5c3a937333491a5c3a9373336c0c0c3c403373432a5c3a9373433');
INSERT INTO actorq_rows_dispatcher.leader VALUES
	('é3', '\x97a3c3a93304cb40160000000000000607a3c3a93809'),
	('é103', '\x97a5c3a931303368cb405a6000000000006a6ba5c3a93130386d');
INSERT INTO actorq_rows_dispatcher.order_lines VALUES
	('é3', '1
09999999999999994
é3', '\x96a3c3a933a3c3a934a3c3a93506c2a3c3a938'),
	('é103', '0
09999999999999894
é103', '\x96a5c3a9313033a5c3a9313034a5c3a93130356ac3a5c3a9313038');
INSERT INTO actorq_rows_dispatcher.outbox VALUES
	(3, '\x940392aa636865636b706f696e74a3c3a93691c40138c2'),
	(103, '\x946792a464656164a5c3a931303691c403313038c3'),
	(203, '\x94cccb92a5696e626f78a5c3a932303691c403323038c2'),
	(303, '\x94cd012f92a36c6f77a5c3a933303691c403333038c3'),
	(403, '\x94cd019392a76d61696c626f78a5c3a934303691c403343038c2'),
	(503, '\x94cd01f792a672616e6b6564a5c3a935303691c403353038c3'),
	(603, '\x94cd025b92a3726177a5c3a936303691c403363038c2'),
	(703, '\x94cd02bf92a472756e67a5c3a937303691c403373038c3'),
	(803, '\x94cd032392a5746f706963a5c3a938303691c403383038c2'),
	(903, '\x94cd038792a4776f726ba5c3a939303691c403393038c3');
INSERT INTO actorq_rows_dispatcher.outputs VALUES
	('é3', '\x94a3c3a93394a3c3a935a3c3a936c40137c40138c4013981a4c3a931320d'),
	('é103', '\x94a5c3a931303394a5c3a9313035a5c3a9313036c403313037c403313038c403313039c0');
INSERT INTO actorq_rows_dispatcher.outstanding VALUES
	('é3', 'é8', 'é4', 5, '\x98a3c3a933a3c3a93405cb401a000000000000a3c3a938c291a4c3a93131a4c3a93132'),
	('é103', NULL, 'é104', 105, '\x98a5c3a9313033a5c3a931303469cb405aa00000000000c0c391a5c3a9313131a5c3a9313132');
INSERT INTO actorq_rows_dispatcher.queues VALUES
	('é3', '\x97a3c3a93381a66275726965640681a662757269656409cb40250000000000000b91a4c3a9313394cb402f000000000000101112'),
	('é103', '\x97a5c3a931303381a963616e63656c6c65646a81a963616e63656c6c65646dcb405ba000000000006f91a5c3a931313394cb405ce00000000000747576'),
	('é203', '\x97a5c3a932303381a764656c61796564ccce81a764656c61796564ccd1cb406a500000000000ccd391a5c3a932313394cb406af00000000000ccd8ccd9ccda'),
	('é303', '\x97a5c3a933303381a9646973636172646564cd013281a9646973636172646564cd0135cb4073680000000000cd013791a5c3a933313394cb4073b80000000000cd013ccd013dcd013e'),
	('é403', '\x97a5c3a934303381a4646f6e65cd019681a4646f6e65cd0199cb4079a80000000000cd019b91a5c3a934313394cb4079f80000000000cd01a0cd01a1cd01a2'),
	('é503', '\x97a5c3a935303381a57265616479cd01fa81a57265616479cd01fdcb407fe80000000000cd01ff91a5c3a935313394cb40801c0000000000cd0204cd0205cd0206'),
	('é603', '\x97a5c3a936303381a772756e6e696e67cd025e81a772756e6e696e67cd0261cb4083140000000000cd026391a5c3a936313394cb40833c0000000000cd0268cd0269cd026a'),
	('é703', '\x97a5c3a937303381a777616974696e67cd02c281a777616974696e67cd02c5cb4086340000000000cd02c791a5c3a937313394cb40865c0000000000cd02cccd02cdcd02ce');
INSERT INTO actorq_rows_dispatcher.runs VALUES
	('é3', '\x96a3c3a93397a3c3a936c40137a3616c6cc20acb4027000000000000c4023132cb402b000000000000a4c3a931340fc3'),
	('é103', '\x96a5c3a9313033c0cb405aa00000000000a5c3a93130376cc3'),
	('é203', '\x96a5c3a932303397a5c3a9323036c403323037a4736b6970c2ccd2cb406a700000000000c403323132cb406ab00000000000a5c3a9323134ccd7c3');
INSERT INTO actorq_rows_dispatcher.schedule_tags VALUES
	('é3', '\x92a3c3a933a3c3a934'),
	('é103', '\x92a5c3a9313033a5c3a9313034');
INSERT INTO actorq_rows_dispatcher.scheduled_calls VALUES
	('é3', '\x95a3c3a933a3c3a93497a3c3a936c40137a3616c6cc20acb4027000000000000c4023132c402313391a4c3a93135'),
	('é103', '\x95a5c3a9313033a5c3a931303497a5c3a9313036c403313037a46f6e6365c36ecb405be00000000000c403313132c40331313391a5c3a9313135'),
	('é203', '\x95a5c3a9323033a5c3a932303497a5c3a9323036c403323037a4736b6970c2ccd2cb406a700000000000c403323132c40332313391a5c3a9323135');
INSERT INTO actorq_rows_dispatcher.signals VALUES
	('é3', 'é12', 4, '\x94a3c3a9330495a3c3a936a3c3a937c40138c40139cb4025000000000000a4c3a93132'),
	('é103', NULL, 104, '\x94a5c3a93130336895a5c3a9313036a5c3a9313037c403313038c403313039cb405ba00000000000c0');
INSERT INTO actorq_rows_dispatcher.step_logs VALUES
	('é3', '\xdc0012a3c3a933a3c3a934c40135068108099291a4c3a93133910f81a4c3a931371213c3a4c3a9323116c21819a4c3a932361b81a4c3a933301fa0'),
	('é103', '\xdc0012a5c3a9313033a5c3a9313034c4033130356a816c6dc081a5c3a93131337273c2a5c3a931313776c37879a5c3a93132327bc0a57072756e65'),
	('é203', '\xdc0012a5c3a9323033a5c3a9323034c403323035ccce81ccd0ccd19291a5c3a932313391ccd781a5c3a9323137ccdaccdbc3a5c3a9323231ccdec2cce0cce1a5c3a9323236cce381a5c3a9323330cce7a57075726765');
INSERT INTO actorq_rows_dispatcher.steps VALUES
	('é3', '\x94a3c3a933dc001405a463616c6ca3c3a937a3c3a938a4646f6e65cb4025000000000000c4023131c40231320da4c3a93134cb402f00000000000092a4c3a93138a4c3a93139a4c3a9323015c4023232a4c3a9323318a4c3a93235c4023236a4c3a932371cab756e646f206661696c6564'),
	('é103', '\x94a5c3a9313033dc001469a67369676e616ca5c3a9313037a5c3a9313038a66661696c6564cb405ba00000000000c403313131c40331313271a5c3a9313134cb405ce00000000000c0a5c3a931313877c403313230a5c3a93132317aa5c3a9313233c403313234a5c3a93132357ec0'),
	('é203', '\x94a5c3a9323033dc0014cccda5736c656570a5c3a9323037a5c3a9323038a9666f72676f7474656ecb406a500000000000c403323131c403323132ccd5a5c3a9323134cb406af0000000000092a5c3a9323138a5c3a9323139a5c3a9323230ccddc403323232a5c3a9323233cce0a5c3a9323235c403323236a5c3a9323237cce4a6756e646f6e65'),
	('é303', '\x94a5c3a9333033dc0014cd0131a473746570a5c3a9333037a5c3a9333038a777616974696e67cb4073680000000000c403333131c403333132cd0139a5c3a9333134cb4073b80000000000c0a5c3a9333138cd013fc403333230a5c3a9333231cd0142a5c3a9333233c403333234a5c3a9333235cd0146c0'),
	('é403', '\x94a5c3a9343033dc0014cd0195a576616c7565a5c3a9343037a5c3a9343038a4646f6e65cb4079a80000000000c403343131c403343132cd019da5c3a9343134cb4079f8000000000092a5c3a9343138a5c3a9343139a5c3a9343230cd01a5c403343232a5c3a9343233cd01a8a5c3a9343235c403343236a5c3a9343237cd01aca7756e646f696e67');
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
	('é3', 'é52', '\x93a3c3a93397a3c3a935a3c3a9369591a4c3a9313094a4c3a93134cb402f000000000000a464726f70c2c4023138a4c3a9313995a4c3a93232a4c3a93233191ba8636f6e74696e756597a4c3a93331c4023332a3616c6cc323cb4042400000000000c402333791a4c3a93339919501a4c3a93433cb40464000000000002dc39191a4c3a93530a4c3a93532'),
	('é103', NULL, '\x93a5c3a931303397a5c3a9313035a5c3a9313036c0c091a5c3a9313132919402a5c3a931313675c291919291a5c3a93132349192a5c3a931323791cc82c0'),
	('é203', 'é253', '\x93a5c3a932303397a5c3a9323035a5c3a93230369591a5c3a932313094a5c3a9323134cb406af00000000000a77265706c616365c2c403323138a5c3a932313995a5c3a9323232a5c3a9323233cce1cce3a8636f6e74696e756597a5c3a9323331c403323332a4736b6970c3ccebcb406d900000000000c40332333791a5c3a9323339919603a5c3a9323433ccf4cb406eb00000000000c3c29191c0a5c3a9323533');
INSERT INTO actorq_rows_dispatcher.tenants VALUES
	('é3', '09999999999999996é3', '\x93a3c3a9330405'),
	('é103', '09999999999999896é103', '\x93a5c3a93130336869');
INSERT INTO actorq_rows_dispatcher.timers VALUES
	('é3', 4.5, '\x93a3c3a933cb4012000000000000c40135'),
	('é103', 104.5, '\x93a5c3a9313033cb405a200000000000c403313035');
INSERT INTO actorq_rows_dispatcher.unique_keys VALUES
	('é3', '\x94a3c3a933a3c3a934cb4016000000000000a3c3a936'),
	('é103', '\x94a5c3a9313033a5c3a9313034cb405a600000000000a5c3a9313036');
INSERT INTO actorq_rows_dispatcher.workers VALUES
	('é3', '\x99a3c3a933cb4012000000000000cb401600000000000006cb401e00000000000091a3c3a939a4c3a931300b920e0f'),
	('é103', '\x99a5c3a9313033cb405a200000000000cb405a6000000000006acb405ae0000000000091a5c3a9313039a5c3a93131306fc0');
INSERT INTO actorq_rows_scheduler.alembic_version VALUES
	('scheduler_2'),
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
	(303, '\x94cd012f92a36c6f77a5c3a933303691c403333038c3'),
	(403, '\x94cd019392a76d61696c626f78a5c3a934303691c403343038c2'),
	(503, '\x94cd01f792a672616e6b6564a5c3a935303691c403353038c3'),
	(603, '\x94cd025b92a3726177a5c3a936303691c403363038c2'),
	(703, '\x94cd02bf92a472756e67a5c3a937303691c403373038c3'),
	(803, '\x94cd032392a5746f706963a5c3a938303691c403383038c2'),
	(903, '\x94cd038792a4776f726ba5c3a939303691c403393038c3');
INSERT INTO actorq_rows_scheduler.schedules VALUES
	('é3', '1é3', '\x99a3c3a9330497a3c3a937c40138a3616c6cc30bcb4029000000000000c4023133c3cb402f000000000000cb4030800000000000cb4031800000000000a4c3a93138a4c3a93139'),
	('é103', '3é103', '\x99a5c3a931303368c0c3cb405b200000000000cb405b600000000000cb405ba00000000000a5c3a9313131a5c3a9313132'),
	('é203', '1é203', '\x99a5c3a9323033cccc97a5c3a9323037c403323038a4736b6970c3ccd3cb406a900000000000c403323133c3cb406af00000000000cb406b100000000000cb406b300000000000a5c3a9323138a5c3a9323139');
INSERT INTO actorq_rows_scheduler.timers VALUES
	('é3', 4.5, '\x93a3c3a933cb4012000000000000c40135'),
	('é103', 104.5, '\x93a5c3a9313033cb405a200000000000c403313035');
INSERT INTO actorq_rows_tags.alembic_version VALUES
	('tags_2'),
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
	(303, '\x94cd012f92a36c6f77a5c3a933303691c403333038c3'),
	(403, '\x94cd019392a76d61696c626f78a5c3a934303691c403343038c2'),
	(503, '\x94cd01f792a672616e6b6564a5c3a935303691c403353038c3'),
	(603, '\x94cd025b92a3726177a5c3a936303691c403363038c2'),
	(703, '\x94cd02bf92a472756e67a5c3a937303691c403373038c3'),
	(803, '\x94cd032392a5746f706963a5c3a938303691c403383038c2'),
	(903, '\x94cd038792a4776f726ba5c3a939303691c403393038c3');
INSERT INTO actorq_rows_tags.tags VALUES
	('é3', '09999999999999996é3', '\x92a3c3a93304'),
	('é103', '09999999999999896é103', '\x92a5c3a931303368');
INSERT INTO actorq_rows_tags.timers VALUES
	('é3', 4.5, '\x93a3c3a933cb4012000000000000c40135'),
	('é103', 104.5, '\x93a5c3a9313033cb405a200000000000c403313035');
INSERT INTO actorq_work_batches.alembic_version VALUES
	('batches_2'),
	('shell_1');
INSERT INTO actorq_work_batches.groups VALUES
	('batch', 1800000000, '1
01800000000000000
batch', '\x9fa56261746368cb41dad27480000000cb41dad274800000008090919301ae62617463683a636f6d706c6574650101ffc2c2c3c2809080');
INSERT INTO actorq_work_batches.leader VALUES
	('batches', '\x97a76261746368657301cb41dad274800000000100b03662303838366465666231653663313704');
INSERT INTO actorq_work_batches.timers VALUES
	('batch', 1802592000, '\x93a56261746368cb41dadc57c0000000c40f9333a6666f72676574a56261746368');
INSERT INTO actorq_work_coordinator.alembic_version VALUES
	('coordinator_4'),
	('shell_1');
INSERT INTO actorq_work_coordinator.gates VALUES
	('concurrency limit one', '10000000000000000
1
concurrency limit one', '\x97b5636f6e63757272656e6379206c696d6974206f6e6593029402a36f6e6501c291a6756e697175650080c28080');
INSERT INTO actorq_work_coordinator.leader VALUES
	('coordinator', '\x97ab636f6f7264696e61746f7201cb41dad274800000000200b06639376432663237393033343931333402');
INSERT INTO actorq_work_coordinator.permits VALUES
	('unique', 1800000005, '\x97a6756e697175650191b5636f6e63757272656e6379206c696d6974206f6e6501a9696e626f7820726566cb41dad27480000000cb41dad27481400000');
INSERT INTO actorq_work_coordinator.timers VALUES
	('audit', 1800000005, '\x93a56175646974cb41dad27481400000c4099333a56175646974a0');
INSERT INTO actorq_work_dispatcher.alembic_version VALUES
	('dispatcher_5'),
	('shell_1');
INSERT INTO actorq_work_dispatcher.jobs VALUES
	('delayed', 'delayed', 'default', 2, 'overdue
000001800000006', 1800000000, '\xdc001fa764656c61796564a46563686fa764656661756c74a764656c61796564cb41dad27480000000c49adc0014a764656c61796564a46563686fa764656661756c74c44e7b2276616c7565223a5b393030373139393235343734303939332c313138303539313632303731373431313330333432342c302e312c22736dc3a5222c6e756c6c2c7b2261223a747275657d5d7dcb41dad27480000000c0cb41dad27480400000cb0000000000000000c400c290c0c0c0c400cb0000000000000000a0a0a0c00102b76f7665726475650a303030303031383030303030303036010000a0cb0000000000000000c400cb41dad27480400000a0a0a000cb00000000000000000000cb00000000000000009090c0c0c2c400a0'),
	('unique', 'ready', 'default', 4, NULL, 1800000000, '\xdc001fa6756e69717565a46563686fa764656661756c74a57265616479cb41dad27480000000c4acdc0014a6756e69717565a46563686fa764656661756c74c44e7b2276616c7565223a5b393030373139393235343734303939332c313138303539313632303731373431313330333432342c302e312c22736dc3a5222c6e756c6c2c7b2261223a747275657d5d7dcb41dad27480000000c0cb0000000000000000cb0000000000000000c400c291a6757365723a37c094a36b657900a56d65726765c2c0c400cb0000000000000000a0a0a0c00304c0010000a0cb0000000000000000c400cb0000000000000000a0a0a000cb00000000000000000000cb00000000000000009090c0dc001781a6757365723a3703a36b6579c2c2c0c0c2a0c2c2c2a0c2c2a0c0c2c0a0c0c2c2c0c2c400a0'),
	('batch:0', 'ready', 'default', 6, NULL, 1800000000, '\xdc001fa762617463683a30a46563686fa764656661756c74a57265616479cb41dad27480000000c4b1dc0014a762617463683a30a46563686fa764656661756c74c44e7b2276616c7565223a5b393030373139393235343734303939332c313138303539313632303731373431313330333432342c302e312c22736dc3a5222c6e756c6c2c7b2261223a747275657d5d7dcb41dad27480000000c0cb0000000000000000cb0000000000000000c400c290c0c09aa5626174636800a09090c2a000cb0000000000000000c2c400cb0000000000000000a0a0a0c00506c0010000a0cb0000000000000000c400cb0000000000000000a0a0a000cb00000000000000000000cb00000000000000009090c0dc0017c0a0c2c29aa5626174636800a09090c2a000cb0000000000000000c2c0c2a0c2c2c2a0c2c2a0c0c2c0a0c0c2c2c0c2c400a0'),
	('batch:complete', 'waiting', 'default', 8, 'group batch', 1800000000, '\xdc001fae62617463683a636f6d706c657465a46563686fa764656661756c74a777616974696e67cb41dad27480000000c4b8dc0014ae62617463683a636f6d706c657465a46563686fa764656661756c74c44e7b2276616c7565223a5b393030373139393235343734303939332c313138303539313632303731373431313330333432342c302e312c22736dc3a5222c6e756c6c2c7b2261223a747275657d5d7dcb41dad27480000000c0cb0000000000000000cb0000000000000000c400c290c0c09aa56261746368ffa09090c2a001cb0000000000000000c2c400cb0000000000000000a0a0a0c00708ab67726f7570206261746368010000a0cb0000000000000000c400cb0000000000000000be626174636820626174636820686173206d656d6265727320746f20656e64a0a000cb00000000000000000000cb00000000000000009090c0dc0017c0a0c2c29aa56261746368ffa09090c2a001cb0000000000000000c2c0c2a0c2c2c2a0c2c2a0c0c2c0a0c0c2c2c0c2c400a0');
INSERT INTO actorq_work_dispatcher.leader VALUES
	('dispatcher', '\x97aa6469737061746368657201cb41dad274800000000900b03939376464393063623365616434333202');
INSERT INTO actorq_work_dispatcher.queues VALUES
	('default', '\x97a764656661756c7483a5726561647902a764656c6179656401a777616974696e670180cb0000000000000000009094cb0000000000000000000000');
INSERT INTO actorq_work_dispatcher.timers VALUES
	('overdue', 1800000006, '\x93a76f766572647565ce6b49d206c40b9333a76f766572647565a0');
INSERT INTO actorq_work_dispatcher.unique_keys VALUES
	('key', '\x94a36b6579a6756e69717565cb0000000000000000a0');
INSERT INTO actorq_work_scheduler.alembic_version VALUES
	('scheduler_2'),
	('shell_1');
INSERT INTO actorq_work_scheduler.leader VALUES
	('scheduler', '\x97a97363686564756c657201cb41dad274800000000100b03330386636363062333435313161323304');
INSERT INTO actorq_work_scheduler.schedules VALUES
	('nightly', '2nightly', '\x99a76e696768746c790197a6406461696c79c4027b7da46f6e6365c200cb0000000000000000c400c2cb41dad2acc0000000cb0000000000000000cb0000000000000000a0a0');
INSERT INTO actorq_work_scheduler.timers VALUES
	('delayed 1', 1800000001, '\x93a964656c617965642031cb41dad27480400000c4159528a764656c6179656401cb41dad27480400000c0'),
	('cron
nightly', 1800057600, '\x93ac63726f6e0a6e696768746c79cb41dad2acc0000000c40f9333a463726f6ea76e696768746c79');
INSERT INTO actorq_work_tags.alembic_version VALUES
	('tags_2'),
	('shell_1');
INSERT INTO actorq_work_tags.leader VALUES
	('tags', '\x97a47461677301cb41dad274800000000100b03937656432376538363537643539653102');
INSERT INTO actorq_work_tags.members VALUES
	('user:7
unique', 'user:7', '\x94ad757365723a370a756e69717565a6757365723a370303');
INSERT INTO actorq_work_tags.tags VALUES
	('user:7', '09999999999999999user:7', '\x92a6757365723a3701');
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
ALTER TABLE ONLY actorq_rows_batches.unburied
    ADD CONSTRAINT unburied_pkey PRIMARY KEY (key);
ALTER TABLE ONLY actorq_rows_batches.waiters
    ADD CONSTRAINT waiters_pkey PRIMARY KEY (id);
ALTER TABLE ONLY actorq_rows_coordinator.alembic_version
    ADD CONSTRAINT alembic_version_pkc PRIMARY KEY (version_num);
ALTER TABLE ONLY actorq_rows_coordinator.feed
    ADD CONSTRAINT feed_pkey PRIMARY KEY (key);
ALTER TABLE ONLY actorq_rows_coordinator.gate_tenants
    ADD CONSTRAINT gate_tenants_pkey PRIMARY KEY (key);
ALTER TABLE ONLY actorq_rows_coordinator.gates
    ADD CONSTRAINT gates_pkey PRIMARY KEY (key);
ALTER TABLE ONLY actorq_rows_coordinator.heard
    ADD CONSTRAINT heard_pkey PRIMARY KEY (sender);
ALTER TABLE ONLY actorq_rows_coordinator.last_uses
    ADD CONSTRAINT last_uses_pkey PRIMARY KEY (gate);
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
ALTER TABLE ONLY actorq_rows_dispatcher.backlogs
    ADD CONSTRAINT backlogs_pkey PRIMARY KEY (key);
ALTER TABLE ONLY actorq_rows_dispatcher.catalogues
    ADD CONSTRAINT catalogues_pkey PRIMARY KEY (digest);
ALTER TABLE ONLY actorq_rows_dispatcher.causes
    ADD CONSTRAINT causes_pkey PRIMARY KEY (id);
ALTER TABLE ONLY actorq_rows_dispatcher.cutoffs
    ADD CONSTRAINT cutoffs_pkey PRIMARY KEY (key);
ALTER TABLE ONLY actorq_rows_dispatcher.failures
    ADD CONSTRAINT failures_pkey PRIMARY KEY (id);
ALTER TABLE ONLY actorq_rows_dispatcher.feed
    ADD CONSTRAINT feed_pkey PRIMARY KEY (key);
ALTER TABLE ONLY actorq_rows_dispatcher.jobs
    ADD CONSTRAINT jobs_pkey PRIMARY KEY (id);
ALTER TABLE ONLY actorq_rows_dispatcher.leader
    ADD CONSTRAINT leader_pkey PRIMARY KEY (name);
ALTER TABLE ONLY actorq_rows_dispatcher.order_lines
    ADD CONSTRAINT order_lines_pkey PRIMARY KEY (key);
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
ALTER TABLE ONLY actorq_rows_dispatcher.schedule_tags
    ADD CONSTRAINT schedule_tags_pkey PRIMARY KEY (key);
ALTER TABLE ONLY actorq_rows_dispatcher.scheduled_calls
    ADD CONSTRAINT scheduled_calls_pkey PRIMARY KEY (id);
ALTER TABLE ONLY actorq_rows_dispatcher.signals
    ADD CONSTRAINT signals_pkey PRIMARY KEY (key);
ALTER TABLE ONLY actorq_rows_dispatcher.step_logs
    ADD CONSTRAINT step_logs_pkey PRIMARY KEY (key);
ALTER TABLE ONLY actorq_rows_dispatcher.steps
    ADD CONSTRAINT steps_pkey PRIMARY KEY (key);
ALTER TABLE ONLY actorq_rows_dispatcher.sweeps
    ADD CONSTRAINT sweeps_pkey PRIMARY KEY (id);
ALTER TABLE ONLY actorq_rows_dispatcher.tallies
    ADD CONSTRAINT tallies_pkey PRIMARY KEY (task);
ALTER TABLE ONLY actorq_rows_dispatcher.tasks
    ADD CONSTRAINT tasks_pkey PRIMARY KEY (name);
ALTER TABLE ONLY actorq_rows_dispatcher.tenants
    ADD CONSTRAINT tenants_pkey PRIMARY KEY (key);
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
ALTER TABLE ONLY actorq_work_batches.unburied
    ADD CONSTRAINT unburied_pkey PRIMARY KEY (key);
ALTER TABLE ONLY actorq_work_batches.waiters
    ADD CONSTRAINT waiters_pkey PRIMARY KEY (id);
ALTER TABLE ONLY actorq_work_coordinator.alembic_version
    ADD CONSTRAINT alembic_version_pkc PRIMARY KEY (version_num);
ALTER TABLE ONLY actorq_work_coordinator.feed
    ADD CONSTRAINT feed_pkey PRIMARY KEY (key);
ALTER TABLE ONLY actorq_work_coordinator.gate_tenants
    ADD CONSTRAINT gate_tenants_pkey PRIMARY KEY (key);
ALTER TABLE ONLY actorq_work_coordinator.gates
    ADD CONSTRAINT gates_pkey PRIMARY KEY (key);
ALTER TABLE ONLY actorq_work_coordinator.heard
    ADD CONSTRAINT heard_pkey PRIMARY KEY (sender);
ALTER TABLE ONLY actorq_work_coordinator.last_uses
    ADD CONSTRAINT last_uses_pkey PRIMARY KEY (gate);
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
ALTER TABLE ONLY actorq_work_dispatcher.backlogs
    ADD CONSTRAINT backlogs_pkey PRIMARY KEY (key);
ALTER TABLE ONLY actorq_work_dispatcher.catalogues
    ADD CONSTRAINT catalogues_pkey PRIMARY KEY (digest);
ALTER TABLE ONLY actorq_work_dispatcher.causes
    ADD CONSTRAINT causes_pkey PRIMARY KEY (id);
ALTER TABLE ONLY actorq_work_dispatcher.cutoffs
    ADD CONSTRAINT cutoffs_pkey PRIMARY KEY (key);
ALTER TABLE ONLY actorq_work_dispatcher.failures
    ADD CONSTRAINT failures_pkey PRIMARY KEY (id);
ALTER TABLE ONLY actorq_work_dispatcher.feed
    ADD CONSTRAINT feed_pkey PRIMARY KEY (key);
ALTER TABLE ONLY actorq_work_dispatcher.jobs
    ADD CONSTRAINT jobs_pkey PRIMARY KEY (id);
ALTER TABLE ONLY actorq_work_dispatcher.leader
    ADD CONSTRAINT leader_pkey PRIMARY KEY (name);
ALTER TABLE ONLY actorq_work_dispatcher.order_lines
    ADD CONSTRAINT order_lines_pkey PRIMARY KEY (key);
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
ALTER TABLE ONLY actorq_work_dispatcher.schedule_tags
    ADD CONSTRAINT schedule_tags_pkey PRIMARY KEY (key);
ALTER TABLE ONLY actorq_work_dispatcher.scheduled_calls
    ADD CONSTRAINT scheduled_calls_pkey PRIMARY KEY (id);
ALTER TABLE ONLY actorq_work_dispatcher.signals
    ADD CONSTRAINT signals_pkey PRIMARY KEY (key);
ALTER TABLE ONLY actorq_work_dispatcher.step_logs
    ADD CONSTRAINT step_logs_pkey PRIMARY KEY (key);
ALTER TABLE ONLY actorq_work_dispatcher.steps
    ADD CONSTRAINT steps_pkey PRIMARY KEY (key);
ALTER TABLE ONLY actorq_work_dispatcher.sweeps
    ADD CONSTRAINT sweeps_pkey PRIMARY KEY (id);
ALTER TABLE ONLY actorq_work_dispatcher.tallies
    ADD CONSTRAINT tallies_pkey PRIMARY KEY (task);
ALTER TABLE ONLY actorq_work_dispatcher.tasks
    ADD CONSTRAINT tasks_pkey PRIMARY KEY (name);
ALTER TABLE ONLY actorq_work_dispatcher.tenants
    ADD CONSTRAINT tenants_pkey PRIMARY KEY (key);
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
CREATE INDEX groups_by_rank ON actorq_rows_batches.groups USING btree (rank);
CREATE INDEX timers_by_at ON actorq_rows_batches.timers USING btree (at);
CREATE INDEX gates_by_rank ON actorq_rows_coordinator.gates USING btree (rank);
CREATE INDEX last_uses_by_job ON actorq_rows_coordinator.last_uses USING btree (job);
CREATE INDEX lines_by_gate ON actorq_rows_coordinator.lines USING btree (gate, place);
CREATE INDEX permits_by_audit_at ON actorq_rows_coordinator.permits USING btree (audit_at);
CREATE INDEX timers_by_at ON actorq_rows_coordinator.timers USING btree (at);
CREATE INDEX waiters_by_line ON actorq_rows_coordinator.waiters USING btree (line, place) WHERE (line IS NOT NULL);
CREATE INDEX aliases_by_at ON actorq_rows_dispatcher.aliases USING btree (at);
CREATE INDEX causes_by_rank ON actorq_rows_dispatcher.causes USING btree (rank);
CREATE INDEX failures_by_cause ON actorq_rows_dispatcher.failures USING btree (cause, moved);
CREATE INDEX jobs_by_holder ON actorq_rows_dispatcher.jobs USING btree (holder, changed_at) WHERE (holder IS NOT NULL);
CREATE INDEX jobs_by_state ON actorq_rows_dispatcher.jobs USING btree (state, queue, moved);
CREATE INDEX order_lines_by_rank ON actorq_rows_dispatcher.order_lines USING btree (rank);
CREATE INDEX outstanding_by_holder ON actorq_rows_dispatcher.outstanding USING btree (holder) WHERE (holder IS NOT NULL);
CREATE INDEX outstanding_by_lane ON actorq_rows_dispatcher.outstanding USING btree (lane, number);
CREATE INDEX signals_by_unread_in ON actorq_rows_dispatcher.signals USING btree (unread_in, number) WHERE (unread_in IS NOT NULL);
CREATE INDEX sweeps_by_posted_at ON actorq_rows_dispatcher.sweeps USING btree (posted_at) WHERE (posted_at IS NOT NULL);
CREATE INDEX tasks_by_scheduled_by ON actorq_rows_dispatcher.tasks USING btree (scheduled_by) WHERE (scheduled_by IS NOT NULL);
CREATE INDEX tenants_by_rank ON actorq_rows_dispatcher.tenants USING btree (rank);
CREATE INDEX timers_by_at ON actorq_rows_dispatcher.timers USING btree (at);
CREATE INDEX schedules_by_rank ON actorq_rows_scheduler.schedules USING btree (rank);
CREATE INDEX timers_by_at ON actorq_rows_scheduler.timers USING btree (at);
CREATE INDEX members_by_live ON actorq_rows_tags.members USING btree (live, key) WHERE (live IS NOT NULL);
CREATE INDEX tags_by_rank ON actorq_rows_tags.tags USING btree (rank);
CREATE INDEX timers_by_at ON actorq_rows_tags.timers USING btree (at);
CREATE INDEX groups_by_created_at ON actorq_work_batches.groups USING btree (created_at);
CREATE INDEX groups_by_rank ON actorq_work_batches.groups USING btree (rank);
CREATE INDEX timers_by_at ON actorq_work_batches.timers USING btree (at);
CREATE INDEX gates_by_rank ON actorq_work_coordinator.gates USING btree (rank);
CREATE INDEX last_uses_by_job ON actorq_work_coordinator.last_uses USING btree (job);
CREATE INDEX lines_by_gate ON actorq_work_coordinator.lines USING btree (gate, place);
CREATE INDEX permits_by_audit_at ON actorq_work_coordinator.permits USING btree (audit_at);
CREATE INDEX timers_by_at ON actorq_work_coordinator.timers USING btree (at);
CREATE INDEX waiters_by_line ON actorq_work_coordinator.waiters USING btree (line, place) WHERE (line IS NOT NULL);
CREATE INDEX aliases_by_at ON actorq_work_dispatcher.aliases USING btree (at);
CREATE INDEX causes_by_rank ON actorq_work_dispatcher.causes USING btree (rank);
CREATE INDEX failures_by_cause ON actorq_work_dispatcher.failures USING btree (cause, moved);
CREATE INDEX jobs_by_holder ON actorq_work_dispatcher.jobs USING btree (holder, changed_at) WHERE (holder IS NOT NULL);
CREATE INDEX jobs_by_state ON actorq_work_dispatcher.jobs USING btree (state, queue, moved);
CREATE INDEX order_lines_by_rank ON actorq_work_dispatcher.order_lines USING btree (rank);
CREATE INDEX outstanding_by_holder ON actorq_work_dispatcher.outstanding USING btree (holder) WHERE (holder IS NOT NULL);
CREATE INDEX outstanding_by_lane ON actorq_work_dispatcher.outstanding USING btree (lane, number);
CREATE INDEX signals_by_unread_in ON actorq_work_dispatcher.signals USING btree (unread_in, number) WHERE (unread_in IS NOT NULL);
CREATE INDEX sweeps_by_posted_at ON actorq_work_dispatcher.sweeps USING btree (posted_at) WHERE (posted_at IS NOT NULL);
CREATE INDEX tasks_by_scheduled_by ON actorq_work_dispatcher.tasks USING btree (scheduled_by) WHERE (scheduled_by IS NOT NULL);
CREATE INDEX tenants_by_rank ON actorq_work_dispatcher.tenants USING btree (rank);
CREATE INDEX timers_by_at ON actorq_work_dispatcher.timers USING btree (at);
CREATE INDEX schedules_by_rank ON actorq_work_scheduler.schedules USING btree (rank);
CREATE INDEX timers_by_at ON actorq_work_scheduler.timers USING btree (at);
CREATE INDEX members_by_live ON actorq_work_tags.members USING btree (live, key) WHERE (live IS NOT NULL);
CREATE INDEX tags_by_rank ON actorq_work_tags.tags USING btree (rank);
CREATE INDEX timers_by_at ON actorq_work_tags.timers USING btree (at);
