-- Version 1. The server orders and keeps bytes; every rule stays in the client.
CREATE SCHEMA IF NOT EXISTS towerdo;
CREATE TABLE towerdo.version AS SELECT 1 AS version;

-- Ids are random, so that a cursor from another database never fits by chance.
CREATE TABLE towerdo.logs (
    id bigint PRIMARY KEY,
    board text NOT NULL,
    number integer NOT NULL,               -- goes up by one at each compaction
    events_from bigint NOT NULL DEFAULT 0, -- the offset after the header and snapshot
    archived_at bigint,
    UNIQUE (board, number)
);
CREATE TABLE towerdo.boards (
    name text PRIMARY KEY,
    log bigint,                            -- the live one; null until the first write
    settings bytea
);
-- A log is its lines in order of `start`, which is a byte offset.
CREATE TABLE towerdo.lines (
    log bigint NOT NULL,
    start bigint NOT NULL,
    commit_id bigint NOT NULL,
    line bytea NOT NULL,
    PRIMARY KEY (log, start)
);
CREATE TABLE towerdo.sessions (
    board text NOT NULL,
    id text NOT NULL,
    at bigint NOT NULL,
    heartbeat bytea NOT NULL,
    PRIMARY KEY (board, id)
);
-- Disposable: the fold of a log up to `stop`, where commit `head` ends.
CREATE TABLE towerdo.checkpoints (
    log bigint PRIMARY KEY,
    stop bigint NOT NULL,
    head bigint NOT NULL,
    fold bytea NOT NULL
);
ALTER TABLE towerdo.checkpoints ALTER fold SET STORAGE EXTERNAL;

CREATE FUNCTION towerdo.drop_checkpoints() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    DELETE FROM towerdo.checkpoints WHERE log IN (SELECT log FROM edited);
    RETURN NULL;
END $$;
CREATE TRIGGER updated AFTER UPDATE ON towerdo.lines REFERENCING OLD TABLE AS edited
    EXECUTE FUNCTION towerdo.drop_checkpoints();
CREATE TRIGGER deleted AFTER DELETE ON towerdo.lines REFERENCING OLD TABLE AS edited
    EXECUTE FUNCTION towerdo.drop_checkpoints();

CREATE FUNCTION towerdo.now() RETURNS bigint LANGUAGE sql AS $$
    SELECT (date_part('epoch', clock_timestamp()) * 1000)::bigint
$$;

-- A board has two advisory locks. Writers take the first in turn; watchers share the second.
CREATE FUNCTION towerdo.write_key(board text) RETURNS bigint LANGUAGE sql IMMUTABLE AS $$
    SELECT hashtextextended(board, 7301)
$$;
CREATE FUNCTION towerdo.watch_key(board text) RETURNS bigint LANGUAGE sql IMMUTABLE AS $$
    SELECT hashtextextended(board, 7302)
$$;

-- Stands in for the lease until the transaction ends, and makes that transaction durable.
CREATE FUNCTION towerdo.take_turn(board text) RETURNS boolean LANGUAGE plpgsql AS $$
DECLARE
    ignored text;
BEGIN
    IF current_setting('transaction_isolation') <> 'read committed' THEN
        RAISE 'a board needs default_transaction_isolation = read committed';
    END IF;
    IF current_setting('synchronous_commit') = 'off' THEN
        ignored := set_config('synchronous_commit', 'on', true);
    END IF;
    IF NOT pg_try_advisory_xact_lock(towerdo.write_key(board)) THEN
        ignored := set_config('lock_timeout', '4s', true);
        PERFORM pg_advisory_xact_lock(towerdo.write_key(board));
    END IF;
    ignored := set_config('idle_in_transaction_session_timeout', '3s', true);
    RETURN true;
END $$;

-- That time-out misses a client that froze in the middle of a statement, so waiters end those.
CREATE FUNCTION towerdo.end_frozen_turn(board text) RETURNS void LANGUAGE sql AS $$
    SELECT pg_terminate_backend(pid) FROM pg_locks JOIN pg_stat_activity USING (pid)
    WHERE locktype = 'advisory' AND granted AND datname = current_database()
        AND (classid::bigint << 32 | objid::bigint) = towerdo.write_key(board)
        AND usename = current_user AND wait_event_type = 'Client'
        AND state_change < clock_timestamp() - interval '3s'
$$;

-- NOTIFY makes all of a server's commits queue, so a board that nobody watches skips it.
CREATE FUNCTION towerdo.announce(board text) RETURNS boolean LANGUAGE plpgsql AS $$
BEGIN
    IF NOT pg_try_advisory_xact_lock(towerdo.watch_key(board)) THEN
        PERFORM pg_notify('towerdo.' || board, '');
    END IF;
    RETURN true;
END $$;

-- The lines that start within `budget` bytes of `since`, where they stop, and their last commit.
CREATE FUNCTION towerdo.span(
    of_log bigint, since bigint, budget bigint, OUT data bytea, OUT stop bigint, OUT head bigint
) LANGUAGE plpgsql STABLE SET enable_bitmapscan = off SET enable_seqscan = off AS $$
BEGIN
    SELECT start + length(line), commit_id INTO stop, head FROM towerdo.lines
    WHERE log = of_log AND start < since + budget ORDER BY start DESC LIMIT 1;
    stop := coalesce(stop, 0);
    head := coalesce(head, 0);
    data := '';
    IF stop > since THEN
        SELECT coalesce(string_agg(line, ''), '') INTO data FROM (
            SELECT line FROM towerdo.lines
            WHERE log = of_log AND start >= since AND start < stop ORDER BY start
        ) AS ordered;
    END IF;
END $$;

-- What follows a reader's place. If that place is gone, the live log from its beginning.
CREATE FUNCTION towerdo.read(
    of_board text, at_log bigint, since bigint, at_head bigint, budget bigint,
    with_turn boolean, with_heartbeats boolean,
    OUT now bigint, OUT live bigint, OUT settings bytea, OUT heartbeats bytea[],
    OUT continues boolean, OUT data bytea, OUT stop bigint, OUT head bigint
) LANGUAGE plpgsql AS $$
BEGIN
    IF with_turn THEN
        PERFORM towerdo.take_turn(of_board);
    END IF;
    SELECT b.log, b.settings INTO live, settings FROM towerdo.boards b WHERE name = of_board;
    live := coalesce(live, 0);
    continues := live <> 0 AND at_log <> 0 AND at_head = coalesce((
        SELECT commit_id FROM towerdo.lines
        WHERE log = at_log AND start < since ORDER BY start DESC LIMIT 1
    ), 0);
    SELECT s.* INTO data, stop, head FROM towerdo.span(
        CASE WHEN continues THEN at_log ELSE live END,
        CASE WHEN continues THEN since ELSE 0 END,
        budget
    ) s;
    IF with_heartbeats THEN
        heartbeats := ARRAY(SELECT heartbeat FROM towerdo.sessions WHERE board = of_board);
    END IF;
    now := towerdo.now();
END $$;

-- Appends `data`, whose lines begin at `cuts`, if the board is still as its author saw it.
-- True if commit `id` is in the log, from this call or an earlier one, so it is safe to repeat.
-- Null if that cannot be known. A board's first commit gives its first log the same id.
CREATE FUNCTION towerdo.append(
    of_board text, at_log bigint, since bigint, at_head bigint, seen_settings bytea,
    id bigint, data bytea, cuts integer[]
) RETURNS boolean LANGUAGE plpgsql AS $$
DECLARE
    target bigint := CASE WHEN at_log = 0 THEN id ELSE at_log END;
    done boolean := towerdo.take_turn(of_board);
    live bigint;
    live_settings bytea;
    is_at_end boolean;
BEGIN
    SELECT b.log, b.settings, (
        SELECT commit_id = at_head AND start + length(line) = since
        FROM towerdo.lines l WHERE l.log = b.log ORDER BY start DESC LIMIT 1
    ) INTO live, live_settings, is_at_end FROM towerdo.boards b WHERE name = of_board;
    IF coalesce(live, 0) <> at_log OR NOT coalesce(is_at_end, since = 0)
        OR coalesce(live_settings, '') <> seen_settings
    THEN
        IF at_log <> 0 AND NOT EXISTS (SELECT FROM towerdo.logs l WHERE l.id = at_log) THEN
            RETURN NULL;
        END IF;
        RETURN EXISTS (
            SELECT FROM towerdo.lines WHERE log = target AND start = since AND commit_id = id
        );
    END IF;
    IF at_log = 0 THEN
        INSERT INTO towerdo.logs SELECT target, of_board, coalesce(max(number) + 2, 0)
        FROM towerdo.logs WHERE board = of_board;
        INSERT INTO towerdo.boards VALUES (of_board, target)
        ON CONFLICT (name) DO UPDATE SET log = target;
    END IF;
    IF cardinality(cuts) = 2 THEN -- the general form is planned afresh each time
        INSERT INTO towerdo.lines VALUES (target, since, id, data);
    ELSE
        INSERT INTO towerdo.lines
        SELECT target, since + cuts[i], id, substr(data, cuts[i] + 1, cuts[i + 1] - cuts[i])
        FROM generate_series(1, cardinality(cuts) - 1) i;
    END IF;
    RETURN towerdo.announce(of_board);
END $$;

-- For a script that commits in the same round trip, and so cannot look at a result first.
CREATE FUNCTION towerdo.insist(appended boolean) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    IF appended IS NOT TRUE THEN
        RAISE serialization_failure USING MESSAGE = 'the board changed under its lock';
    END IF;
END $$;
