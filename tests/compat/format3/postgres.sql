CREATE SCHEMA the_sample;
CREATE TYPE the_sample.leaf AS (
	start bigint,
	keys bytea[]
);
CREATE TYPE the_sample.question AS (
	board bigint,
	revision bigint,
	period text,
	scope bytea,
	score_size integer,
	ties text,
	kind text,
	keys bytea[],
	numbers bigint[]
);
CREATE FUNCTION the_sample.answer(questions json) RETURNS TABLE(total bigint, keys bytea[], places bigint[], ranks bigint[], counts bigint[], members bytea, details bytea, team_sizes bigint[])
    LANGUAGE plpgsql STABLE
    SET plan_cache_mode TO 'force_generic_plan'
    AS $$
DECLARE
    -- After a score, this sorts past every time, since a time's first byte is never 0xff.
    beyond CONSTANT bytea := '\xff';
    q question;
    is_teams boolean;
    opened record;
    top blocks;
    near leaf;
    who bytea;
    bound bytea;
    n int;
    start bigint;
    stop bigint;
BEGIN
    FOR q IN SELECT * FROM json_populate_recordset(NULL::question, questions) LOOP
        keys := NULL; places := NULL; ranks := NULL; counts := NULL; near := NULL;
        members := NULL; details := NULL; team_sizes := NULL;
        is_teams := q.scope = '\xfe'::bytea;
        SELECT p.id AS period, p.id IS NULL OR p.counted = '\xff'::bytea AS is_counted, b.shows,
            (SELECT r FROM blocks r WHERE r.period = p.id AND r.root = q.scope) AS root
        INTO opened
        FROM boards b LEFT JOIN periods p ON p.board = q.board AND p.name = q.period
        WHERE b.id = q.board AND b.revision = q.revision AND b.name IS NOT NULL;
        IF NOT FOUND OR (is_teams AND opened.is_counted IS NOT TRUE) THEN
            total := CASE WHEN FOUND THEN -1 END;
            RETURN NEXT;
            CONTINUE;
        END IF;
        top := opened.root;
        total := coalesce(top.starts[cardinality(top.starts)], cardinality(top.keys), 0);
        IF q.kind IN ('Lookup', 'Around') THEN
            FOREACH who IN ARRAY q.keys LOOP
                IF is_teams THEN
                    SELECT t.head || who INTO bound FROM teams t
                    WHERE t.period = opened.period AND t.team = who;
                ELSE
                    SELECT substr(e.record, 1, q.score_size + 8) || who INTO bound FROM players e
                    WHERE e.board = q.board AND e.player = who AND e.period = opened.period;
                END IF;
                CONTINUE WHEN NOT FOUND;
                near := leaf_at(top, bound, NULL);
                n := width_bucket(bound, near.keys);
                -- An entry that is hidden, or in another segment, is not in this index.
                IF near.keys[n] = bound THEN
                    keys := keys || bound;
                    places := places || near.start + n - 1;
                END IF;
            END LOOP;
            IF q.kind = 'Around' AND keys IS NOT NULL THEN
                stop := count_before(top, near, substr(bound, 1, q.score_size) || beyond);
                counts := ARRAY[total - stop];
                IF q.numbers[1] > 0 THEN
                    start := places[1] - q.numbers[1];
                    IF q.numbers[2] > 0 THEN
                        start := greatest(0, least(start, total - 2 * q.numbers[1] - 1));
                    END IF;
                    stop := least(start + 2 * q.numbers[1] + 1, total);
                    places := ARRAY[greatest(0, start)];
                    keys := keys_between(top, near, places[1], stop);
                END IF;
            END IF;
        ELSIF q.kind = 'Window' THEN
            counts := ARRAY[
                CASE WHEN q.keys[2] = ''::bytea THEN 0 ELSE count_before(top, near, q.keys[2]) END,
                CASE WHEN q.numbers[3] = 0 THEN total ELSE count_before(top, near, q.keys[3]) END
            ];
            start := greatest(counts[1] + q.numbers[2], CASE WHEN q.keys[1] <> ''::bytea
                THEN count_before(top, near, q.keys[1] || '\x00'::bytea) END);
            stop := least(start + q.numbers[1], counts[2]);
            IF start < stop THEN
                near := leaf_at(top, NULL, start);
                keys := keys_between(top, near, start, stop);
                places := ARRAY[start];
            END IF;
        ELSIF q.kind = 'Count' THEN
            counts := ARRAY(SELECT count_before(top, near, it) FROM unnest(q.keys) AS it);
            IF total > 0 THEN
                keys := keys_between(top, near, 0, 1) || keys_between(top, near, total - 1, total);
            END IF;
        ELSIF q.kind = 'RankOf' THEN
            keys := q.keys;
            places := ARRAY[count_before(top, near, keys[1] || beyond)];
        ELSIF q.kind = 'Cutoff' THEN
            stop := total * q.numbers[1] / 1000000;
            IF stop < total THEN
                bound := substr((keys_between(top, near, stop, stop + 1))[1], 1, q.score_size);
                stop := greatest(1, count_before(top, near, bound));
            END IF;
            keys := keys_between(top, near, greatest(0, stop - 1), stop);
        ELSIF q.kind = 'Counters' THEN
            SELECT ARRAY[b.version, b.members, b.attempts] INTO counts FROM boards b
            WHERE b.id = q.board;
        END IF;
        IF places IS NOT NULL THEN
            IF q.ties = 'dense' THEN
                SELECT * INTO top FROM blocks r
                WHERE r.period = opened.period AND r.root = '\xff'::bytea || q.scope;
                near := NULL;
            END IF;
            FOR i IN 1 .. cardinality(places) LOOP
                ranks[i] := 1 + CASE WHEN q.ties = 'ordinal' THEN places[i]
                    ELSE count_before(top, near, substr(keys[i], 1, q.score_size)) END;
            END LOOP;
            IF q.kind = 'RankOf' THEN
                counts := ARRAY[ranks[1], total - places[1]];
                keys := NULL; places := NULL;
            ELSIF is_teams THEN
                team_sizes := ARRAY(SELECT (
                    SELECT t.members FROM teams t
                    WHERE t.period = opened.period AND t.team = substr(key, q.score_size + 9)
                ) FROM unnest(keys) AS key);
            ELSIF opened.shows > 0 THEN
                -- In the form that stores/sql/details.py takes.
                SELECT
                    string_agg(coalesce((
                        SELECT nullif(m.record, '') FROM players m WHERE m.board = q.board
                        AND m.player = substr(key, q.score_size + 9) AND m.period = 0
                    ), '\x90'), ''),
                    string_agg(CASE WHEN opened.shows > 1 THEN coalesce((
                        SELECT nullif(substr(e.record, q.score_size + 9), '') FROM players e
                        WHERE e.board = q.board
                        AND e.player = substr(key, q.score_size + 9) AND e.period = opened.period
                    ), '\x90') END, '')
                INTO members, details FROM unnest(keys) AS key;
            END IF;
        END IF;
        RETURN NEXT;
    END LOOP;
END $$;
CREATE TABLE the_sample.blocks (
    id bigint NOT NULL,
    period bigint NOT NULL,
    root bytea,
    children bigint[],
    starts bigint[],
    keys bytea[] NOT NULL
)
WITH (fillfactor='60', toast_tuple_target='8160');
ALTER TABLE ONLY the_sample.blocks ALTER COLUMN id SET STATISTICS 0;
ALTER TABLE ONLY the_sample.blocks ALTER COLUMN period SET STATISTICS 0;
ALTER TABLE ONLY the_sample.blocks ALTER COLUMN root SET STATISTICS 0;
ALTER TABLE ONLY the_sample.blocks ALTER COLUMN children SET STATISTICS 0;
ALTER TABLE ONLY the_sample.blocks ALTER COLUMN starts SET STATISTICS 0;
ALTER TABLE ONLY the_sample.blocks ALTER COLUMN keys SET STATISTICS 0;
CREATE FUNCTION the_sample.count_before(root the_sample.blocks, near the_sample.leaf, bound bytea) RETURNS bigint
    LANGUAGE plpgsql STABLE
    AS $$
DECLARE
    n int := width_bucket(bound, near.keys);
BEGIN
    IF n IS NULL OR n = 0 OR bound > near.keys[cardinality(near.keys)] THEN
        near := leaf_at(root, bound, NULL);
        n := coalesce(width_bucket(bound, near.keys), 0);
    END IF;
    RETURN near.start + n - (near.keys[n] IS NOT DISTINCT FROM bound)::int;
END $$;
CREATE FUNCTION the_sample.damaged() RETURNS void
    LANGUAGE plpgsql
    AS $$
BEGIN
    RAISE data_corrupted USING MESSAGE = 'a rank index is damaged; run `rankboard check --repair`';
END $$;
CREATE FUNCTION the_sample.keys_between(root the_sample.blocks, near the_sample.leaf, place bigint, stop bigint) RETURNS bytea[]
    LANGUAGE plpgsql STABLE
    AS $$
DECLARE
    keys bytea[] := '{}';
BEGIN
    WHILE place < stop LOOP
        IF near.keys[place - near.start + 1] IS NULL THEN
            near := leaf_at(root, NULL, place);
            IF near.keys[place - near.start + 1] IS NULL THEN
                PERFORM damaged();
            END IF;
        END IF;
        keys := keys || near.keys[place - near.start + 1 : stop - near.start];
        place := near.start + cardinality(near.keys);
    END LOOP;
    RETURN keys;
END $$;
CREATE FUNCTION the_sample.leaf_at(block the_sample.blocks, bound bytea, place bigint) RETURNS the_sample.leaf
    LANGUAGE plpgsql STABLE
    AS $$
DECLARE
    start bigint := 0;
    n int;
    child bigint;
BEGIN
    WHILE block.children IS NOT NULL LOOP
        n := coalesce(width_bucket(bound, block.keys) + 1, width_bucket(place - start, block.starts));
        start := start + block.starts[n];
        child := block.children[n];
        SELECT * INTO block FROM blocks WHERE id = child;
        IF NOT FOUND THEN
            PERFORM damaged();
        END IF;
    END LOOP;
    RETURN (start, block.keys)::leaf;
END $$;
CREATE FUNCTION the_sample.paths(board_id bigint, periods text[], indexes bytea[], bounds bytea[], places bigint[], thin bigint) RETURNS SETOF the_sample.blocks
    LANGUAGE plpgsql STABLE
    SET plan_cache_mode TO 'force_generic_plan'
    AS $$
DECLARE
    ids bigint[];
    tops bigint[] := ARRAY(
        SELECT (
            SELECT b.id FROM blocks b WHERE b.root = asked.index AND b.period =
                (SELECT p.id FROM periods p WHERE p.board = board_id AND p.name = asked.period)
        ) FROM unnest(periods, indexes) AS asked (period, index)
    );
BEGIN
    FOR round IN 1 .. 2 LOOP
        WITH RECURSIVE path (top, bound, place, next, next_start, id, start, size, width, is_first) AS (
            SELECT *, top, 0::bigint, NULL::bigint, 0::bigint, 0::bigint, 0, false
            FROM unnest(tops, bounds, places) AS asked (top, bound, place)
            UNION ALL
            SELECT top, bound, place, children[n], next_start + starts[n], next, next_start,
                coalesce(starts[cardinality(starts)], cardinality(keys)), cardinality(keys),
                place < 0 AND children IS NULL AND bound = keys[1]
            FROM path, LATERAL (
                SELECT children, starts, keys, CASE WHEN children IS NULL THEN NULL
                    WHEN place < 0 THEN width_bucket(bound, keys) + 1
                    ELSE least(width_bucket(place - next_start, starts), cardinality(children)) END
                FROM blocks b WHERE b.id = next LIMIT 1
            ) AS block (children, starts, keys, n) WHERE next IS NOT NULL
        ), step AS (
            SELECT top, id, start, size, bool_or(is_first) AS is_first,
                least(width, 2 * thin) - count(*) <= thin AS is_thin
            FROM path WHERE id IS NOT NULL GROUP BY top, id, start, size, width
        )
        SELECT ids || ARRAY(SELECT id FROM step), array_agg(top), array_agg(place)
        INTO ids, tops, places FROM (
            SELECT top, start - 1 FROM step WHERE (is_thin OR is_first) AND start > 0
            UNION ALL SELECT top, start + size FROM step WHERE is_thin AND id <> top
        ) AS beside (top, place);
        EXIT WHEN tops IS NULL;
        bounds := NULL;
    END LOOP;
    RETURN QUERY SELECT * FROM blocks WHERE id = ANY(ids);
END $$;
CREATE TABLE the_sample.board_rows (
    board bigint NOT NULL,
    key bytea NOT NULL,
    value bytea NOT NULL
);
ALTER TABLE ONLY the_sample.board_rows ALTER COLUMN board SET STATISTICS 0;
ALTER TABLE ONLY the_sample.board_rows ALTER COLUMN key SET STATISTICS 0;
ALTER TABLE ONLY the_sample.board_rows ALTER COLUMN value SET STATISTICS 0;
CREATE TABLE the_sample.boards (
    id bigint NOT NULL,
    name text COLLATE pg_catalog."C",
    incarnation text NOT NULL,
    revision bigint NOT NULL,
    version bigint NOT NULL,
    written_at bigint DEFAULT 0 NOT NULL,
    stamp bigint DEFAULT 0 NOT NULL,
    members bigint DEFAULT 0 NOT NULL,
    attempts bigint DEFAULT 0 NOT NULL,
    shows bigint DEFAULT 0 NOT NULL,
    last_write bigint DEFAULT 0 NOT NULL,
    settings bytea NOT NULL
)
WITH (fillfactor='30');
CREATE TABLE the_sample.cleanup (
    board bigint NOT NULL,
    period bigint NOT NULL,
    due bigint NOT NULL,
    head_size bigint
);
CREATE SEQUENCE the_sample.ids
    START WITH 1
    INCREMENT BY 65536
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;
CREATE TABLE the_sample.jobs (
    incarnation text NOT NULL COLLATE pg_catalog."C",
    queue text NOT NULL COLLATE pg_catalog."C",
    board text NOT NULL COLLATE pg_catalog."C",
    task bytea NOT NULL,
    due bigint NOT NULL
);
ALTER TABLE ONLY the_sample.jobs ALTER COLUMN task SET STATISTICS 0;
CREATE TABLE the_sample.periods (
    id bigint NOT NULL,
    board bigint NOT NULL,
    name text COLLATE pg_catalog."C",
    counted bytea
);
CREATE TABLE the_sample.players (
    board bigint NOT NULL,
    period bigint NOT NULL,
    player bytea NOT NULL,
    record bytea NOT NULL
)
WITH (fillfactor='90');
ALTER TABLE ONLY the_sample.players ALTER COLUMN board SET STATISTICS 0;
ALTER TABLE ONLY the_sample.players ALTER COLUMN period SET STATISTICS 0;
ALTER TABLE ONLY the_sample.players ALTER COLUMN player SET STATISTICS 0;
ALTER TABLE ONLY the_sample.players ALTER COLUMN record SET STATISTICS 0;
CREATE TABLE the_sample.rankboard_format (
    version bigint NOT NULL
);
CREATE TABLE the_sample.teams (
    period bigint NOT NULL,
    members bigint NOT NULL,
    team bytea NOT NULL,
    head bytea NOT NULL
)
WITH (fillfactor='70');
ALTER TABLE ONLY the_sample.teams ALTER COLUMN team SET STATISTICS 0;
ALTER TABLE ONLY the_sample.teams ALTER COLUMN head SET STATISTICS 0;
INSERT INTO the_sample.blocks VALUES
	(65539, 2, '\x01024252', NULL, NULL, '{"\\x7fffffffffffff9f80062f4425e04401626f"}'),
	(65540, 2, '\xff01024252', NULL, NULL, '{"\\x7fffffffffffff9f"}'),
	(262147, 262145, '\x', NULL, NULL, '{"\\x7ffffffffffffffe80062e919d08d0006c6566746f766572"}'),
	(262148, 262145, '\xff', NULL, NULL, '{"\\x7ffffffffffffffe"}'),
	(262149, 262146, '\x', NULL, NULL, '{"\\x7ffffffffffffffe80062e919d08d0006c6566746f766572"}'),
	(262150, 262146, '\xff', NULL, NULL, '{"\\x7ffffffffffffffe"}'),
	(5, 1, '\x', NULL, NULL, '{"\\x7fffffffffffff9b80062f4425e04400616e61","\\x7fffffffffffff9b80062f949d3dc401626f","\\x7fffffffffffff9d80062f4425e044025a6fc3ab2fe69db1e4baac20f09f8eb2"}'),
	(6, 1, '\xff', NULL, NULL, '{"\\x7fffffffffffff9b","\\x7fffffffffffff9d"}'),
	(7, 1, '\x01024e4f', NULL, NULL, '{"\\x7fffffffffffff9b80062f4425e04400616e61","\\x7fffffffffffff9b80062f949d3dc401626f"}'),
	(8, 1, '\xff01024e4f', NULL, NULL, '{"\\x7fffffffffffff9b"}'),
	(9, 1, '\x0204736f6c6f', NULL, NULL, '{"\\x7fffffffffffff9b80062f4425e04400616e61"}'),
	(10, 1, '\xff0204736f6c6f', NULL, NULL, '{"\\x7fffffffffffff9b"}'),
	(11, 2, '\x', NULL, NULL, '{"\\x7fffffffffffff9b80062f4425e04400616e61","\\x7fffffffffffff9d80062f4425e044025a6fc3ab2fe69db1e4baac20f09f8eb2","\\x7fffffffffffff9f80062f4425e04401626f"}'),
	(12, 2, '\xff', NULL, NULL, '{"\\x7fffffffffffff9b","\\x7fffffffffffff9d","\\x7fffffffffffff9f"}'),
	(13, 2, '\x01024e4f', NULL, NULL, '{"\\x7fffffffffffff9b80062f4425e04400616e61"}'),
	(14, 2, '\xff01024e4f', NULL, NULL, '{"\\x7fffffffffffff9b"}'),
	(65541, 3, '\x01024252', NULL, NULL, '{"\\x7fffffffffffff9e80062f5843b7a401626f"}'),
	(65542, 3, '\xff01024252', NULL, NULL, '{"\\x7fffffffffffff9e"}'),
	(65543, 4, '\x01024252', NULL, NULL, '{"\\x7fffffffffffff9e80062f5843b7a401626f"}'),
	(65544, 4, '\xff01024252', NULL, NULL, '{"\\x7fffffffffffff9e"}'),
	(15, 2, '\x0204736f6c6f', NULL, NULL, '{"\\x7fffffffffffff9b80062f4425e04400616e61"}'),
	(16, 2, '\xff0204736f6c6f', NULL, NULL, '{"\\x7fffffffffffff9b"}'),
	(17, 3, '\x', NULL, NULL, '{"\\x7fffffffffffff9b80062f4425e04400616e61","\\x7fffffffffffff9d80062f4425e044025a6fc3ab2fe69db1e4baac20f09f8eb2","\\x7fffffffffffff9e80062f5843b7a401626f"}'),
	(18, 3, '\xff', NULL, NULL, '{"\\x7fffffffffffff9b","\\x7fffffffffffff9d","\\x7fffffffffffff9e"}'),
	(19, 3, '\x01024e4f', NULL, NULL, '{"\\x7fffffffffffff9b80062f4425e04400616e61"}'),
	(20, 3, '\xff01024e4f', NULL, NULL, '{"\\x7fffffffffffff9b"}'),
	(21, 3, '\x0204736f6c6f', NULL, NULL, '{"\\x7fffffffffffff9b80062f4425e04400616e61"}'),
	(22, 3, '\xff0204736f6c6f', NULL, NULL, '{"\\x7fffffffffffff9b"}'),
	(23, 4, '\x', NULL, NULL, '{"\\x7fffffffffffff9b80062f4425e04400616e61","\\x7fffffffffffff9d80062f4425e044025a6fc3ab2fe69db1e4baac20f09f8eb2","\\x7fffffffffffff9e80062f5843b7a401626f"}'),
	(24, 4, '\xff', NULL, NULL, '{"\\x7fffffffffffff9b","\\x7fffffffffffff9d","\\x7fffffffffffff9e"}'),
	(25, 4, '\x01024e4f', NULL, NULL, '{"\\x7fffffffffffff9b80062f4425e04400616e61"}'),
	(26, 4, '\xff01024e4f', NULL, NULL, '{"\\x7fffffffffffff9b"}'),
	(27, 4, '\x0204736f6c6f', NULL, NULL, '{"\\x7fffffffffffff9b80062f4425e04400616e61"}'),
	(28, 4, '\xff0204736f6c6f', NULL, NULL, '{"\\x7fffffffffffff9b"}'),
	(458753, 393217, '\x01024252', NULL, NULL, '{"\\x7fffffffffffff9e80062f5843b7a401626f"}'),
	(458754, 393217, '\xff01024252', NULL, NULL, '{"\\x7fffffffffffff9e"}'),
	(720897, 655361, '\x01024252', NULL, NULL, '{"\\x7fffffffffffff9d80062f6c618f0401626f"}'),
	(720898, 655361, '\xff01024252', NULL, NULL, '{"\\x7fffffffffffff9d"}'),
	(393218, 393217, '\x', NULL, NULL, '{"\\x7fffffffffffff9c80062f5843b7a400616e61","\\x7fffffffffffff9d80062f5843b7a4025a6fc3ab2fe69db1e4baac20f09f8eb2","\\x7fffffffffffff9e80062f5843b7a401626f"}'),
	(393219, 393217, '\xff', NULL, NULL, '{"\\x7fffffffffffff9c","\\x7fffffffffffff9d","\\x7fffffffffffff9e"}'),
	(393220, 393217, '\x01024e4f', NULL, NULL, '{"\\x7fffffffffffff9c80062f5843b7a400616e61"}'),
	(983041, 917505, '\x01024252', NULL, NULL, '{"\\x7fffffffffffff9c80062f807f666401626f"}'),
	(983042, 917505, '\xff01024252', NULL, NULL, '{"\\x7fffffffffffff9c"}'),
	(393221, 393217, '\xff01024e4f', NULL, NULL, '{"\\x7fffffffffffff9c"}'),
	(393222, 393217, '\x0204736f6c6f', NULL, NULL, '{"\\x7fffffffffffff9c80062f5843b7a400616e61"}'),
	(393223, 393217, '\xff0204736f6c6f', NULL, NULL, '{"\\x7fffffffffffff9c"}'),
	(655364, 655361, '\x', NULL, NULL, '{"\\x7fffffffffffff9d80062f6c618f0400616e61","\\x7fffffffffffff9d80062f6c618f0401626f","\\x7fffffffffffff9d80062f6c618f04025a6fc3ab2fe69db1e4baac20f09f8eb2"}'),
	(655365, 655361, '\xff', NULL, NULL, '{"\\x7fffffffffffff9d"}'),
	(655366, 655361, '\x01024e4f', NULL, NULL, '{"\\x7fffffffffffff9d80062f6c618f0400616e61"}'),
	(655367, 655361, '\xff01024e4f', NULL, NULL, '{"\\x7fffffffffffff9d"}'),
	(655368, 655361, '\x0204736f6c6f', NULL, NULL, '{"\\x7fffffffffffff9d80062f6c618f0400616e61"}'),
	(655369, 655361, '\xff0204736f6c6f', NULL, NULL, '{"\\x7fffffffffffff9d"}'),
	(655370, 655362, '\x', NULL, NULL, '{"\\x7fffffffffffff9b80062f949d3dc401626f","\\x7fffffffffffff9d80062f6c618f0400616e61","\\x7fffffffffffff9d80062f6c618f04025a6fc3ab2fe69db1e4baac20f09f8eb2"}'),
	(655371, 655362, '\xff', NULL, NULL, '{"\\x7fffffffffffff9b","\\x7fffffffffffff9d"}'),
	(655372, 655362, '\x01024e4f', NULL, NULL, '{"\\x7fffffffffffff9b80062f949d3dc401626f","\\x7fffffffffffff9d80062f6c618f0400616e61"}'),
	(655373, 655362, '\xff01024e4f', NULL, NULL, '{"\\x7fffffffffffff9b","\\x7fffffffffffff9d"}'),
	(655374, 655362, '\x0204736f6c6f', NULL, NULL, '{"\\x7fffffffffffff9d80062f6c618f0400616e61"}'),
	(655375, 655362, '\xff0204736f6c6f', NULL, NULL, '{"\\x7fffffffffffff9d"}'),
	(655376, 655363, '\x', NULL, NULL, '{"\\x7fffffffffffff9b80062f949d3dc401626f","\\x7fffffffffffff9d80062f6c618f0400616e61","\\x7fffffffffffff9d80062f6c618f04025a6fc3ab2fe69db1e4baac20f09f8eb2"}'),
	(655377, 655363, '\xff', NULL, NULL, '{"\\x7fffffffffffff9b","\\x7fffffffffffff9d"}'),
	(655378, 655363, '\x01024e4f', NULL, NULL, '{"\\x7fffffffffffff9b80062f949d3dc401626f","\\x7fffffffffffff9d80062f6c618f0400616e61"}'),
	(655379, 655363, '\xff01024e4f', NULL, NULL, '{"\\x7fffffffffffff9b","\\x7fffffffffffff9d"}'),
	(655380, 655363, '\x0204736f6c6f', NULL, NULL, '{"\\x7fffffffffffff9d80062f6c618f0400616e61"}'),
	(655381, 655363, '\xff0204736f6c6f', NULL, NULL, '{"\\x7fffffffffffff9d"}'),
	(917506, 917505, '\x', NULL, NULL, '{"\\x7fffffffffffff9c80062f807f666401626f","\\x7fffffffffffff9d80062f807f6664025a6fc3ab2fe69db1e4baac20f09f8eb2","\\x7fffffffffffff9e80062f807f666400616e61"}'),
	(917507, 917505, '\xff', NULL, NULL, '{"\\x7fffffffffffff9c","\\x7fffffffffffff9d","\\x7fffffffffffff9e"}'),
	(917508, 917505, '\x01024e4f', NULL, NULL, '{"\\x7fffffffffffff9e80062f807f666400616e61"}'),
	(917509, 917505, '\xff01024e4f', NULL, NULL, '{"\\x7fffffffffffff9e"}'),
	(917510, 917505, '\x0204736f6c6f', NULL, NULL, '{"\\x7fffffffffffff9e80062f807f666400616e61"}'),
	(917511, 917505, '\xff0204736f6c6f', NULL, NULL, '{"\\x7fffffffffffff9e"}'),
	(1179650, 1179649, '\x', NULL, NULL, '{"\\x7fffffffffffff9b80062f949d3dc401626f","\\x7fffffffffffff9d80062f949d3dc4025a6fc3ab2fe69db1e4baac20f09f8eb2","\\x7fffffffffffff9f80062f949d3dc400616e61"}'),
	(1966081, 1835009, NULL, NULL, NULL, '{"\\x000000000000005c80062f9720f8b001616e61","\\x7fffffffffffff9b80062f964a650c1e70303330","\\x7fffffffffffff9b80062f964a650c8370313331","\\x7fffffffffffff9c80062f964a650c3c70303630","\\x7fffffffffffff9d80062f964a650c5a70303930","\\x7fffffffffffff9e80062f964a650c1370303139","\\x7fffffffffffff9e80062f964a650c7870313230","\\x7fffffffffffff9f80062f964a650c3170303439","\\x7fffffffffffffa080062f964a650c4f70303739","\\x7fffffffffffffa180062f964a650c0870303038","\\x7fffffffffffffa180062f964a650c6d70313039","\\x7fffffffffffffa280062f964a650c2670303338","\\x7fffffffffffffa280062f964a650c8b70313339","\\x7fffffffffffffa380062f964a650c4470303638","\\x7fffffffffffffa480062f964a650c6270303938","\\x7fffffffffffffa580062f964a650c1b70303237","\\x7fffffffffffffa580062f964a650c8070313238","\\x7fffffffffffffa680062f964a650c3970303537","\\x7fffffffffffffa780062f964a650c5770303837","\\x7fffffffffffffa880062f964a650c1070303136","\\x7fffffffffffffa880062f964a650c7570313137","\\x7fffffffffffffa980062f964a650c2e70303436","\\x7fffffffffffffa980062f964a650c9370313437","\\x7fffffffffffffaa80062f964a650c4c70303736","\\x7fffffffffffffab80062f964a650c0570303035","\\x7fffffffffffffab80062f964a650c6a70313036","\\x7fffffffffffffac80062f964a650c2370303335","\\x7fffffffffffffac80062f964a650c8870313336","\\x7fffffffffffffad80062f964a650c4170303635","\\x7fffffffffffffae80062f964a650c5f70303935","\\x7fffffffffffffaf80062f964a650c1870303234","\\x7fffffffffffffaf80062f964a650c7d70313235","\\x7fffffffffffffb080062f964a650c3670303534","\\x7fffffffffffffb180062f964a650c5470303834","\\x7fffffffffffffb280062f964a650c0d70303133","\\x7fffffffffffffb280062f964a650c7270313134","\\x7fffffffffffffb380062f964a650c2b70303433","\\x7fffffffffffffb380062f964a650c9070313434","\\x7fffffffffffffb480062f964a650c4970303733","\\x7fffffffffffffb580062f964a650c0270303032","\\x7fffffffffffffb580062f964a650c6770313033","\\x7fffffffffffffb680062f964a650c2070303332","\\x7fffffffffffffb680062f964a650c8570313333","\\x7fffffffffffffb780062f964a650c3e70303632","\\x7fffffffffffffb880062f964a650c5c70303932","\\x7fffffffffffffb980062f964a650c1570303231","\\x7fffffffffffffb980062f964a650c7a70313232","\\x7fffffffffffffba80062f964a650c3370303531","\\x7fffffffffffffbb80062f964a650c5170303831"}'),
	(1638401, 4, '\xfd', NULL, NULL, '{"\\x7ffffffffff0bdbf80062f4425e044036368656174"}'),
	(1638402, 2, '\xfd', NULL, NULL, '{"\\x7ffffffffff0bdbf80062f4425e044036368656174"}'),
	(1638403, 393217, '\xfd', NULL, NULL, '{"\\x7ffffffffff0bdbf80062f5843b7a4036368656174"}'),
	(1638404, 655361, '\xfd', NULL, NULL, '{"\\x7ffffffffff0bdbf80062f6c618f04036368656174"}'),
	(1638405, 655363, '\xfd', NULL, NULL, '{"\\x7ffffffffff0bdbf80062f6c618f04036368656174"}'),
	(1638406, 917505, '\xfd', NULL, NULL, '{"\\x7ffffffffff0bdbf80062f807f6664036368656174"}'),
	(1638407, 1179649, '\xfd', NULL, NULL, '{"\\x7ffffffffff0bdbf80062f949d3dc4036368656174"}'),
	(1638408, 3, '\xfd', NULL, NULL, '{"\\x7ffffffffff0bdbf80062f4425e044036368656174"}'),
	(1638409, 655362, '\xfd', NULL, NULL, '{"\\x7ffffffffff0bdbf80062f6c618f04036368656174"}'),
	(1638410, 1, '\xfd', NULL, NULL, '{"\\x7ffffffffff0bdbf80062f4425e044036368656174"}'),
	(1179651, 1179649, '\xff', NULL, NULL, '{"\\x7fffffffffffff9b","\\x7fffffffffffff9d","\\x7fffffffffffff9f"}'),
	(1179652, 1179649, '\x01024e4f', NULL, NULL, '{"\\x7fffffffffffff9b80062f949d3dc401626f","\\x7fffffffffffff9f80062f949d3dc400616e61"}'),
	(1179653, 1179649, '\xff01024e4f', NULL, NULL, '{"\\x7fffffffffffff9b","\\x7fffffffffffff9f"}'),
	(1179654, 1179649, '\x0204736f6c6f', NULL, NULL, '{"\\x7fffffffffffff9f80062f949d3dc400616e61"}'),
	(1179655, 1179649, '\xff0204736f6c6f', NULL, NULL, '{"\\x7fffffffffffff9f"}'),
	(1966082, 1835009, NULL, NULL, NULL, '{"\\x7fffffffffffffbc80062f964a650c0a70303130","\\x7fffffffffffffbc80062f964a650c6f70313131","\\x7fffffffffffffbd80062f964a650c2870303430","\\x7fffffffffffffbd80062f964a650c8d70313431","\\x7fffffffffffffbe80062f964a650c4670303730","\\x7fffffffffffffbf80062f964a650c6470313030","\\x7fffffffffffffc080062f964a650c1d70303239","\\x7fffffffffffffc080062f964a650c8270313330","\\x7fffffffffffffc180062f964a650c3b70303539","\\x7fffffffffffffc280062f964a650c5970303839","\\x7fffffffffffffc380062f964a650c1270303138","\\x7fffffffffffffc380062f964a650c7770313139","\\x7fffffffffffffc480062f964a650c3070303438","\\x7fffffffffffffc480062f964a650c9570313439","\\x7fffffffffffffc580062f964a650c4e70303738","\\x7fffffffffffffc680062f964a650c0770303037","\\x7fffffffffffffc680062f964a650c6c70313038","\\x7fffffffffffffc780062f964a650c2570303337","\\x7fffffffffffffc780062f964a650c8a70313338","\\x7fffffffffffffc880062f964a650c4370303637","\\x7fffffffffffffc980062f964a650c6170303937","\\x7fffffffffffffca80062f964a650c1a70303236","\\x7fffffffffffffca80062f964a650c7f70313237","\\x7fffffffffffffcb80062f964a650c3870303536","\\x7fffffffffffffcc80062f964a650c5670303836","\\x7fffffffffffffcd80062f964a650c0f70303135","\\x7fffffffffffffcd80062f964a650c7470313136","\\x7fffffffffffffce80062f964a650c2d70303435","\\x7fffffffffffffce80062f964a650c9270313436","\\x7fffffffffffffcf80062f964a650c4b70303735","\\x7fffffffffffffd080062f964a650c0470303034","\\x7fffffffffffffd080062f964a650c6970313035","\\x7fffffffffffffd180062f964a650c2270303334","\\x7fffffffffffffd180062f964a650c8770313335","\\x7fffffffffffffd280062f964a650c4070303634","\\x7fffffffffffffd380062f964a650c5e70303934","\\x7fffffffffffffd480062f964a650c1770303233","\\x7fffffffffffffd480062f964a650c7c70313234","\\x7fffffffffffffd580062f964a650c3570303533","\\x7fffffffffffffd680062f964a650c5370303833","\\x7fffffffffffffd780062f964a650c0c70303132","\\x7fffffffffffffd780062f964a650c7170313133","\\x7fffffffffffffd880062f964a650c2a70303432","\\x7fffffffffffffd880062f964a650c8f70313433","\\x7fffffffffffffd980062f964a650c4870303732","\\x7fffffffffffffda80062f964a650c0170303031","\\x7fffffffffffffda80062f964a650c6670313032","\\x7fffffffffffffdb80062f964a650c1f70303331"}'),
	(2031617, 1835009, NULL, NULL, NULL, '{"\\x7fffffffffffffdb80062f964a650c8470313332","\\x7fffffffffffffdc80062f964a650c3d70303631","\\x7fffffffffffffdd80062f964a650c5b70303931","\\x7fffffffffffffde80062f964a650c1470303230","\\x7fffffffffffffde80062f964a650c7970313231","\\x7fffffffffffffdf80062f964a650c3270303530","\\x7fffffffffffffe080062f964a650c5070303830","\\x7fffffffffffffe180062f964a650c0970303039","\\x7fffffffffffffe180062f964a650c6e70313130","\\x7fffffffffffffe280062f964a650c2770303339","\\x7fffffffffffffe280062f964a650c8c70313430","\\x7fffffffffffffe380062f964a650c4570303639","\\x7fffffffffffffe480062f964a650c6370303939","\\x7fffffffffffffe580062f964a650c1c70303238","\\x7fffffffffffffe580062f964a650c8170313239","\\x7fffffffffffffe680062f964a650c3a70303538","\\x7fffffffffffffe780062f964a650c5870303838","\\x7fffffffffffffe880062f964a650c1170303137","\\x7fffffffffffffe880062f964a650c7670313138","\\x7fffffffffffffe980062f964a650c2f70303437","\\x7fffffffffffffe980062f964a650c9470313438","\\x7fffffffffffffea80062f964a650c4d70303737","\\x7fffffffffffffeb80062f964a650c0670303036","\\x7fffffffffffffeb80062f964a650c6b70313037","\\x7fffffffffffffec80062f964a650c2470303336","\\x7fffffffffffffec80062f964a650c8970313337","\\x7fffffffffffffed80062f964a650c4270303636","\\x7fffffffffffffee80062f964a650c6070303936","\\x7fffffffffffffef80062f964a650c1970303235","\\x7fffffffffffffef80062f964a650c7e70313236","\\x7ffffffffffffff080062f964a650c3770303535","\\x7ffffffffffffff180062f964a650c5570303835","\\x7ffffffffffffff280062f964a650c0e70303134","\\x7ffffffffffffff280062f964a650c7370313135","\\x7ffffffffffffff380062f964a650c2c70303434","\\x7ffffffffffffff380062f964a650c9170313435","\\x7ffffffffffffff480062f964a650c4a70303734","\\x7ffffffffffffff580062f964a650c0370303033","\\x7ffffffffffffff580062f964a650c6870313034","\\x7ffffffffffffff680062f964a650c2170303333","\\x7ffffffffffffff680062f964a650c8670313334","\\x7ffffffffffffff780062f964a650c3f70303633","\\x7ffffffffffffff880062f964a650c5d70303933","\\x7ffffffffffffff980062f964a650c1670303232","\\x7ffffffffffffff980062f964a650c7b70313233","\\x7ffffffffffffffa80062f964a650c3470303532","\\x7ffffffffffffffa80062f9720f8b0006379","\\x7ffffffffffffffb80062f964a650c5270303832","\\x7ffffffffffffffc80062f964a650c0b70303131","\\x7ffffffffffffffc80062f964a650c7070313132","\\x7ffffffffffffffd80062f964a650c2970303431","\\x7ffffffffffffffd80062f964a650c8e70313432","\\x7ffffffffffffffe80062f964a650c4770303731","\\x7fffffffffffffff80062f964a650c0070303030","\\x7fffffffffffffff80062f964a650c6570313031","\\x800000000000000680062f9720f8b002626f"}'),
	(2359300, 2359297, '\xff', NULL, NULL, '{"\\x7ffffffffffffffd800000000000176f","\\x7ffffffffffffffd8000000000001806"}'),
	(2031618, 1835009, '\x', '{1966081,1966082,2031617}', '{0,49,97,153}', '{"\\x7fffffffffffffbc","\\x7fffffffffffffdb80062f964a650c84"}'),
	(2359302, 2359298, '\xff', NULL, NULL, '{"\\x7ffffffffffffffd800000000000176f","\\x7ffffffffffffffd8000000000001806"}'),
	(2359299, 2359297, '\x', NULL, NULL, '{"\\x7ffffffffffffffd800000000000176f80062f964a650c01626f","\\x7ffffffffffffffd800000000000180680062f964a650c00616e61","\\x7ffffffffffffffd800000000000180680062f964a650c026379"}'),
	(2359301, 2359298, '\x', NULL, NULL, '{"\\x7ffffffffffffffd800000000000176f80062f964a650c01626f","\\x7ffffffffffffffd800000000000180680062f964a650c00616e61","\\x7ffffffffffffffd800000000000180680062f964a650c026379"}'),
	(2555906, 2555905, '\x', NULL, NULL, '{"\\x7fffffffffffffff80062f964a650c006379","\\x800000000000256c80062f3c9aaf8000626f","\\x800000000000256c80062f50b886e000616e61"}'),
	(2818050, 2818049, '\x', NULL, NULL, '{"\\xffffffffffffffff80062f964a650c00616e61"}'),
	(2949125, 2949122, '\x', NULL, NULL, '{"\\x7fffffffffffffb480062f964a650c01696461","\\x7ffffffffffffff580062f964a650c246a6f"}'),
	(2949123, 2949121, '\x', NULL, NULL, '{"\\x7fffffffffffffb480062f964a650c01696461","\\x7ffffffffffffff280062f964a650c246a6f"}'),
	(2949124, 2949121, '\x01024e4f', NULL, NULL, '{"\\x7fffffffffffffb480062f964a650c01696461"}'),
	(3932163, 3932161, '\x', NULL, NULL, '{"\\x7ffffffffffffffe80062f964a650c00706961"}'),
	(3932164, 3932161, '\x01036f6464', NULL, NULL, '{"\\x7ffffffffffffffe80062f964a650c00706961"}'),
	(2949126, 2949122, '\x01024e4f', NULL, NULL, '{"\\x7fffffffffffffb480062f964a650c01696461"}'),
	(3670022, 3670017, '\x01036f6464', NULL, NULL, '{"\\x7ffffffffffffffe80062f59f0deec006c6561"}'),
	(3670026, 3670018, '\x01036f6464', NULL, NULL, '{"\\x7ffffffffffffffe80062f59f0deec006c6561"}'),
	(3670029, 3670019, '\x01036f6464', NULL, NULL, '{"\\x7ffffffffffffffe80062f59f0deec006c6561"}'),
	(3735553, 3670017, '\x01046576656e', NULL, NULL, '{"\\x7ffffffffffffffd80062f59f0deec016d6178"}'),
	(3735554, 3670018, '\x01046576656e', NULL, NULL, '{"\\x7ffffffffffffffd80062f59f0deec016d6178"}'),
	(3735555, 3670019, '\x01046576656e', NULL, NULL, '{"\\x7ffffffffffffffd80062f59f0deec016d6178"}'),
	(3670021, 3670017, '\x', NULL, NULL, '{"\\x7ffffffffffffffd80062f59f0deec016d6178","\\x7ffffffffffffffe80062f59f0deec006c6561"}'),
	(3670023, 3670017, '\x7f056c6f772d31', NULL, NULL, '{"\\x7ffffffffffffffd80062f59f0deec016d6178","\\x7ffffffffffffffe80062f59f0deec006c6561"}'),
	(3670024, 3670017, '\xfe', NULL, NULL, '{"\\x7ffffffffffffffffffffffffffffffe00000000000000006576656e","\\x7fffffffffffffffffffffffffffffff00000000000000006f6464"}'),
	(3670025, 3670018, '\x', NULL, NULL, '{"\\x7ffffffffffffffd80062f59f0deec016d6178","\\x7ffffffffffffffe80062f59f0deec006c6561"}'),
	(3670027, 3670018, '\xfe', NULL, NULL, '{"\\x7ffffffffffffffffffffffffffffffe00000000000000006576656e","\\x7fffffffffffffffffffffffffffffff00000000000000006f6464"}'),
	(3670028, 3670019, '\x', NULL, NULL, '{"\\x7ffffffffffffffd80062f59f0deec016d6178","\\x7ffffffffffffffe80062f59f0deec006c6561"}'),
	(3670030, 3670019, '\xfe', NULL, NULL, '{"\\x7ffffffffffffffffffffffffffffffe00000000000000006576656e","\\x7fffffffffffffffffffffffffffffff00000000000000006f6464"}'),
	(3932165, 3932161, '\x7f056c6f772d31', NULL, NULL, '{"\\x7ffffffffffffffe80062f964a650c00706961"}'),
	(3932166, 3932161, '\xfe', NULL, NULL, '{"\\x7fffffffffffffffffffffffffffffff00000000000000006f6464"}'),
	(3801093, 3801089, '\x01036f6464', NULL, NULL, '{"\\x7ffffffffffffffe80062f822c8dac006e6564"}'),
	(3932167, 3932162, '\x', NULL, NULL, '{"\\x7ffffffffffffffe80062f964a650c00706961"}'),
	(3670032, 3670020, '\x01036f6464', NULL, NULL, '{"\\x7ffffffffffffffe80062f59f0deec006c6561","\\x7ffffffffffffffe80062f822c8dac006e6564"}'),
	(3932168, 3932162, '\x01036f6464', NULL, NULL, '{"\\x7ffffffffffffffe80062f964a650c00706961"}'),
	(3866625, 3801089, '\x01046576656e', NULL, NULL, '{"\\x7ffffffffffffffd80062f822c8dac016f7a"}'),
	(3866626, 3801090, '\x01046576656e', NULL, NULL, '{"\\x7ffffffffffffffd80062f822c8dac016f7a"}'),
	(3866627, 3801091, '\x01046576656e', NULL, NULL, '{"\\x7ffffffffffffffd80062f822c8dac016f7a"}'),
	(3670031, 3670020, '\x', NULL, NULL, '{"\\x7ffffffffffffffd80062f59f0deec016d6178","\\x7ffffffffffffffd80062f822c8dac016f7a","\\x7ffffffffffffffe80062f59f0deec006c6561","\\x7ffffffffffffffe80062f822c8dac006e6564"}'),
	(3670033, 3670020, '\xfe', NULL, NULL, '{"\\x7ffffffffffffffffffffffffffffffc00000000000000006576656e","\\x7ffffffffffffffffffffffffffffffe00000000000000006f6464"}'),
	(3735556, 3670020, '\x01046576656e', NULL, NULL, '{"\\x7ffffffffffffffd80062f59f0deec016d6178","\\x7ffffffffffffffd80062f822c8dac016f7a"}'),
	(3801092, 3801089, '\x', NULL, NULL, '{"\\x7ffffffffffffffd80062f822c8dac016f7a","\\x7ffffffffffffffe80062f822c8dac006e6564"}'),
	(3801094, 3801089, '\x7f056c6f772d31', NULL, NULL, '{"\\x7ffffffffffffffd80062f822c8dac016f7a","\\x7ffffffffffffffe80062f822c8dac006e6564"}'),
	(3801095, 3801089, '\xfe', NULL, NULL, '{"\\x7ffffffffffffffffffffffffffffffe00000000000000006576656e","\\x7fffffffffffffffffffffffffffffff00000000000000006f6464"}'),
	(3932169, 3932162, '\xfe', NULL, NULL, '{"\\x7fffffffffffffffffffffffffffffff00000000000000006f6464"}'),
	(3801096, 3801090, '\x', NULL, NULL, '{"\\x7ffffffffffffffd80062f822c8dac016f7a","\\x7ffffffffffffffe80062f822c8dac006e6564","\\x7ffffffffffffffe80062f964a650c00706961"}'),
	(3801097, 3801090, '\x01036f6464', NULL, NULL, '{"\\x7ffffffffffffffe80062f822c8dac006e6564","\\x7ffffffffffffffe80062f964a650c00706961"}'),
	(3801098, 3801090, '\xfe', NULL, NULL, '{"\\x7ffffffffffffffffffffffffffffffe00000000000000006576656e","\\x7ffffffffffffffffffffffffffffffe00000000000000006f6464"}'),
	(3801099, 3801091, '\x', NULL, NULL, '{"\\x7ffffffffffffffd80062f822c8dac016f7a","\\x7ffffffffffffffe80062f822c8dac006e6564","\\x7ffffffffffffffe80062f964a650c00706961"}'),
	(3801100, 3801091, '\x01036f6464', NULL, NULL, '{"\\x7ffffffffffffffe80062f822c8dac006e6564","\\x7ffffffffffffffe80062f964a650c00706961"}'),
	(3801101, 3801091, '\xfe', NULL, NULL, '{"\\x7ffffffffffffffffffffffffffffffe00000000000000006576656e","\\x7ffffffffffffffffffffffffffffffe00000000000000006f6464"}'),
	(3997699, 3997697, '\x', NULL, NULL, '{"\\x7fffffffffffffe680062f964a650c00746961"}'),
	(3997700, 3997697, '\x01024e4f', NULL, NULL, '{"\\x7fffffffffffffe680062f964a650c00746961"}'),
	(4063237, 4063233, '\x01024e4f', NULL, NULL, '{"\\x7ffffffffffffff580062f964a650c01746961"}'),
	(4128770, 4128769, '\x', NULL, NULL, '{"\\x7fffffffffffffed80062f964a650c02746961"}'),
	(4128771, 4128769, '\x01024e4f', NULL, NULL, '{"\\x7fffffffffffffed80062f964a650c02746961"}'),
	(4063234, 3997698, '\x', NULL, NULL, '{"\\x7fffffffffffffd480062f964a650c02746961"}'),
	(4063235, 3997698, '\x01024e4f', NULL, NULL, '{"\\x7fffffffffffffd480062f964a650c02746961"}'),
	(4194305, 3997698, '\xfd', NULL, NULL, '{"\\x7fffffffffffffe180062f964a650c0375676f"}'),
	(4063236, 4063233, '\x', NULL, NULL, '{"\\x7fffffffffffffe180062f964a650c0375676f","\\x7ffffffffffffff580062f964a650c01746961"}'),
	(4259844, 4259841, '\x', NULL, NULL, '{"\\x7ffffffffffffffe80062f964a650c00746961"}'),
	(4259845, 4259842, '\x', NULL, NULL, '{"\\x7fffffffffffff7c80062f964a650c01746961"}'),
	(4259846, 4259843, '\x', NULL, NULL, '{"\\x7fffffffffffff7d80062f964a650c01746961"}'),
	(7340033, 6881281, '\xfd', NULL, NULL, '{"\\x7ffffffffffffffd80062f822c8dac02736f6c"}'),
	(6881282, 6881281, '\x', NULL, NULL, '{"\\x7ffffffffffffffe80062f822c8dac01726165","\\x7fffffffffffffff80062f822c8dac007175696e"}'),
	(4915201, 4325377, '\xfd', NULL, NULL, '{"\\x7fffffffffffffe180062f822c8dac02626561"}'),
	(4456449, 4325377, '\x7f056c6f772d32', NULL, NULL, '{"\\x7fffffffffffffeb80062f822c8dac0363616c"}'),
	(4325378, 4325377, '\x', NULL, NULL, '{"\\x7fffffffffffffd780062f822c8dac00616265","\\x7fffffffffffffeb80062f822c8dac0363616c"}'),
	(4325379, 4325377, '\x7f056c6f772d31', NULL, NULL, '{"\\x7fffffffffffffd780062f822c8dac00616265"}'),
	(5505026, 5505025, '\x', NULL, NULL, '{"\\x7ffffffffffffffe80062f964a650c0463616c"}'),
	(5505027, 5505025, '\x7f056c6f772d31', NULL, NULL, '{"\\x7ffffffffffffffe80062f964a650c0463616c"}'),
	(5636098, 5636097, '\x', NULL, NULL, '{"\\x7ffffffffffffff880062f964a650c01646f742d6775657374","\\x7ffffffffffffffa80062f964a650c00646f74"}'),
	(6488065, 5963777, '\x0104626c7565', NULL, NULL, '{"\\x7ffffffffffffffa80062f964a650c007a6564"}'),
	(5963778, 5963777, '\x', NULL, NULL, '{"\\x7ffffffffffffffa80062f964a650c00656c69","\\x7ffffffffffffffa80062f964a650c007a6564"}'),
	(5963780, 5963777, '\xfe', NULL, NULL, '{"\\x7ffffffffffffffffffffffffffffffb0000000000000000626c7565","\\x7ffffffffffffffffffffffffffffffb0000000000000000726564"}'),
	(5963781, 5963777, '\x0103726564', NULL, NULL, '{"\\x7ffffffffffffffa80062f964a650c00656c69"}'),
	(7405570, 7405569, '\x', NULL, NULL, '{"\\x7fffffffffffffff80062f964a650c00756d61"}'),
	(7667713, 7405569, '\xfd', NULL, NULL, '{"\\x7ffffffffffffffd80062f964a650c02776573","\\x7ffffffffffffffe80062f964a650c01766963"}'),
	(8192002, 8192001, '\x', NULL, NULL, '{"\\x7ffffffffffffffe80062f9720f8b0006c6566746f766572"}'),
	(8257538, 8257537, '\x', NULL, NULL, '{"\\x7ffffffffffffffe80062f9720f8b0006c6566746f766572"}'),
	(8585218, 8585217, '\x', NULL, NULL, '{"\\x7fffffffffffff9a80062f964a650c017430","\\x7ffffffffffffffc80062f964a650c037432","\\x7ffffffffffffffd80062f964a650c027431"}');
INSERT INTO the_sample.board_rows VALUES
	(-6413507450677767679, '\x4e616e6101616e61', '\x'),
	(-6413507450677767679, '\x4e7a6f65015a6fc3ab2fe69db1e4baac20f09f8eb2', '\x'),
	(-6413507450677767679, '\x61383030363266343432356530343430303664626336643238', '\x85a26279a76c696272617279a476657262a672656d6f7665a6706c61796572a86c6566746f766572a66265666f7265c40b7b2273636f7265223a317da6706572696f64a8616c6c2d74696d65'),
	(-6413507450677767679, '\x506c6566746f76657201383030363266343432356530343430303664626336643238', '\x'),
	(-6413507450677767679, '\x723065386638613234393435353866663936616366633631313764393165623730', '\x95cf00062fa8bb152400c415fefb1f1cd8bee16bc955223580062f949d3dc4000fa475617575c4009192c4087fffffffffffff9d03'),
	(-6413507450677767679, '\x58383030363266613862623135323430303065386638613234393435353866663936616366633631313764393165623730', '\x'),
	(-6413507450677767679, '\x4e6c75726b6572016c75726b6572', '\x'),
	(-6413507450677767679, '\x61383030363266393439643364633430303664626336643239', '\x85a26279a76c696272617279a476657262a672656d6f7665a6706c61796572a26379a66265666f7265c40b7b2273636f7265223a317da6706572696f64a8616c6c2d74696d65'),
	(-6413507450677767679, '\x50637901383030363266393439643364633430303664626336643239', '\x'),
	(-6413507450677767679, '\x426368656174', '\x31'),
	(-6413507450677767679, '\x61383030363266393439643364633430303664626336643261', '\x83a26279a76c696272617279a476657262a362616ea6706c61796572a56368656174'),
	(-6413507450677767679, '\x50636865617401383030363266393439643364633430303664626336643261', '\x'),
	(-6413507450677767679, '\x42737472616e676572', '\x31'),
	(-6413507450677767679, '\x61383030363266393439643364633430303664626336643262', '\x83a26279a76c696272617279a476657262a362616ea6706c61796572a8737472616e676572'),
	(-6413507450677767679, '\x50737472616e67657201383030363266393439643364633430303664626336643262', '\x'),
	(-6413507450677767679, '\x61383030363266393439643364633430303664626336643263', '\x84a26279a76c696272617279a476657262a6757064617465a66265666f7265c4177b22706c617965725f777269746573223a66616c73657da56166746572c4167b22706c617965725f777269746573223a747275657d'),
	(8065990463073367051, '\x61383030363266393634613635306330303664626336643264', '\x83a26279a76c696272617279a476657262a6696d706f7274a56166746572c40c7b22726f7773223a3135307d'),
	(-3499243857637681766, '\x61383030363266393634613635306330303664626336643265', '\x84a26279a76c696272617279a476657262a5636c6f7365a66265666f7265c4127b22636c6f7365735f6174223a6e756c6c7da56166746572c4247b22636c6f7365735f6174223a22323032352d30332d30355431313a30303a30305a227d'),
	(3536294902896812898, '\x61383030363266393634613635306330303664626336643266', '\x84a26279a76c696272617279a476657262a6757064617465a66265666f7265c4257b22686973746f7279223a66616c73652c22686973746f72795f64617973223a6e756c6c7da56166746572c4237b22686973746f7279223a747275652c22686973746f72795f64617973223a3336357d'),
	(3536294902896812898, '\x41383030363266393634613635306330313337333333313337', '\x696461'),
	(3536294902896812898, '\x6c69646101383030363266393634613635306330313337333333313337', '\x96a8616363657074656492a8616c6c2d74696d65aa323032352d30332d3035c4087ffffffffffffffac0c4097b2272756e223a317dc0'),
	(3536294902896812898, '\x723931636461306666376562343462383765353563643365623635376466393336', '\x95cf00062faa683c6c00c415e1d34c40b03e625abc9bce7980062f964a650c0003a26363c40c80062f964a650c01373331379192c4087fffffffffffffb901'),
	(3536294902896812898, '\x58383030363266616136383363366330303931636461306666376562343462383765353563643365623635376466393336', '\x'),
	(3536294902896812898, '\x41383030363266393634613635306330323337333333313337', '\x696461'),
	(3536294902896812898, '\x41383030363266393634613635306330333337333333313337', '\x696461'),
	(3536294902896812898, '\x6c69646101383030363266393634613635306330323337333333313337', '\x96a4766f696492a8616c6c2d74696d65aa323032352d30332d3035c4087ffffffffffffe0bc0c0aa7370656564206861636b'),
	(3536294902896812898, '\x6c69646101383030363266393634613635306330333337333333313337', '\x96a77665726469637492a8616c6c2d74696d65aa323032352d30332d3035c400c0c0c0'),
	(3536294902896812898, '\x61383030363266393634613635306330303664626336643330', '\x88a26279a76c696272617279a476657262a4766f6964a6706c61796572a3696461a66265666f7265c4207b227374617465223a226163636570746564222c2273636f7265223a3530307da56166746572c41c7b227374617465223a22766f6964222c2273636f7265223a3530307da6726561736f6eaa7370656564206861636ba7617474656d7074ba6b63514d674159766c6b706c444149334d7a453347775a347751a6706572696f64a8616c6c2d74696d65'),
	(3536294902896812898, '\x5069646101383030363266393634613635306330303664626336643330', '\x'),
	(3536294902896812898, '\x6c6a6f01383030363266393634613635306330343632363433373333', '\x96a8616363657074656492a8616c6c2d74696d65aa323032352d30332d3035c4087ffffffffffffffec0c0c0'),
	(3536294902896812898, '\x41383030363266393634613635306330343632363433373333', '\x6a6f'),
	(3536294902896812898, '\x41383030363266393634613635306330353632363433373333', '\x6a6f'),
	(3536294902896812898, '\x6c6a6f01383030363266393634613635306330353632363433373333', '\x96a772656d6f76616c92a8616c6c2d74696d65aa323032352d30332d3035c400c0c0c0'),
	(3536294902896812898, '\x61383030363266393634613635306330303664626336643331', '\x85a26279a76c696272617279a476657262a672656d6f7665a6706c61796572a26a6fa66265666f7265c40b7b2273636f7265223a317da6706572696f64a8616c6c2d74696d65'),
	(3536294902896812898, '\x506a6f01383030363266393634613635306330303664626336643331', '\x'),
	(3536294902896812898, '\x41383030363266393634613635306330393632363433373333', '\x6a6f'),
	(3536294902896812898, '\x6c6a6f01383030363266393634613635306331653632363433373333', '\x96a8616363657074656492a8616c6c2d74696d65aa323032352d30332d3035c4087ffffffffffffffdc0c0c0'),
	(3536294902896812898, '\x6c6a6f01383030363266393634613635306331613632363433373333', '\x96a8616363657074656492a8616c6c2d74696d65aa323032352d30332d3035c4087ffffffffffffffdc0c0c0'),
	(3536294902896812898, '\x6c6a6f01383030363266393634613635306330643632363433373333', '\x96a8616363657074656492a8616c6c2d74696d65aa323032352d30332d3035c4087ffffffffffffffdc0c0c0'),
	(3536294902896812898, '\x6c6a6f01383030363266393634613635306330363632363433373333', '\x96a8616363657074656492a8616c6c2d74696d65aa323032352d30332d3035c4087ffffffffffffffdc0c0c0'),
	(3536294902896812898, '\x41383030363266393634613635306331383632363433373333', '\x6a6f'),
	(3536294902896812898, '\x6c6a6f01383030363266393634613635306330373632363433373333', '\x96a8616363657074656492a8616c6c2d74696d65aa323032352d30332d3035c4087ffffffffffffffdc0c0c0'),
	(3536294902896812898, '\x41383030363266393634613635306330653632363433373333', '\x6a6f'),
	(3536294902896812898, '\x41383030363266393634613635306331363632363433373333', '\x6a6f'),
	(3536294902896812898, '\x6c6a6f01383030363266393634613635306331643632363433373333', '\x96a8616363657074656492a8616c6c2d74696d65aa323032352d30332d3035c4087ffffffffffffffdc0c0c0'),
	(3536294902896812898, '\x6c6a6f01383030363266393634613635306330613632363433373333', '\x96a8616363657074656492a8616c6c2d74696d65aa323032352d30332d3035c4087ffffffffffffffdc0c0c0'),
	(3536294902896812898, '\x41383030363266393634613635306332333632363433373333', '\x6a6f'),
	(3536294902896812898, '\x6c6a6f01383030363266393634613635306331383632363433373333', '\x96a8616363657074656492a8616c6c2d74696d65aa323032352d30332d3035c4087ffffffffffffffdc0c0c0'),
	(3536294902896812898, '\x6c6a6f01383030363266393634613635306332303632363433373333', '\x96a8616363657074656492a8616c6c2d74696d65aa323032352d30332d3035c4087ffffffffffffffdc0c0c0'),
	(3536294902896812898, '\x6c6a6f01383030363266393634613635306330663632363433373333', '\x96a8616363657074656492a8616c6c2d74696d65aa323032352d30332d3035c4087ffffffffffffffdc0c0c0'),
	(3536294902896812898, '\x6c6a6f01383030363266393634613635306331313632363433373333', '\x96a8616363657074656492a8616c6c2d74696d65aa323032352d30332d3035c4087ffffffffffffffdc0c0c0'),
	(3536294902896812898, '\x41383030363266393634613635306330613632363433373333', '\x6a6f'),
	(3536294902896812898, '\x6c6a6f01383030363266393634613635306331353632363433373333', '\x96a8616363657074656492a8616c6c2d74696d65aa323032352d30332d3035c4087ffffffffffffffdc0c0c0'),
	(3536294902896812898, '\x41383030363266393634613635306331663632363433373333', '\x6a6f'),
	(3536294902896812898, '\x6c6a6f01383030363266393634613635306330393632363433373333', '\x96a8616363657074656492a8616c6c2d74696d65aa323032352d30332d3035c4087ffffffffffffffdc0c0c0'),
	(3536294902896812898, '\x41383030363266393634613635306331313632363433373333', '\x6a6f'),
	(3536294902896812898, '\x41383030363266393634613635306332303632363433373333', '\x6a6f'),
	(3536294902896812898, '\x6c6a6f01383030363266393634613635306331323632363433373333', '\x96a8616363657074656492a8616c6c2d74696d65aa323032352d30332d3035c4087ffffffffffffffdc0c0c0'),
	(3536294902896812898, '\x41383030363266393634613635306331343632363433373333', '\x6a6f'),
	(3536294902896812898, '\x41383030363266393634613635306331333632363433373333', '\x6a6f'),
	(3536294902896812898, '\x41383030363266393634613635306331653632363433373333', '\x6a6f'),
	(3536294902896812898, '\x6c6a6f01383030363266393634613635306332323632363433373333', '\x96a8616363657074656492a8616c6c2d74696d65aa323032352d30332d3035c4087ffffffffffffffdc0c0c0'),
	(3536294902896812898, '\x6c6a6f01383030363266393634613635306330633632363433373333', '\x96a8616363657074656492a8616c6c2d74696d65aa323032352d30332d3035c4087ffffffffffffffdc0c0c0'),
	(3536294902896812898, '\x41383030363266393634613635306330623632363433373333', '\x6a6f'),
	(3536294902896812898, '\x41383030363266393634613635306331353632363433373333', '\x6a6f'),
	(3536294902896812898, '\x41383030363266393634613635306332313632363433373333', '\x6a6f'),
	(3536294902896812898, '\x41383030363266393634613635306331393632363433373333', '\x6a6f'),
	(3536294902896812898, '\x41383030363266393634613635306330633632363433373333', '\x6a6f'),
	(3536294902896812898, '\x6c6a6f01383030363266393634613635306331303632363433373333', '\x96a8616363657074656492a8616c6c2d74696d65aa323032352d30332d3035c4087ffffffffffffffdc0c0c0'),
	(3536294902896812898, '\x6c6a6f01383030363266393634613635306330623632363433373333', '\x96a8616363657074656492a8616c6c2d74696d65aa323032352d30332d3035c4087ffffffffffffffdc0c0c0'),
	(3536294902896812898, '\x6c6a6f01383030363266393634613635306331393632363433373333', '\x96a8616363657074656492a8616c6c2d74696d65aa323032352d30332d3035c4087ffffffffffffffdc0c0c0'),
	(3536294902896812898, '\x6c6a6f01383030363266393634613635306331663632363433373333', '\x96a8616363657074656492a8616c6c2d74696d65aa323032352d30332d3035c4087ffffffffffffffdc0c0c0'),
	(3536294902896812898, '\x6c6a6f01383030363266393634613635306332333632363433373333', '\x96a8616363657074656492a8616c6c2d74696d65aa323032352d30332d3035c4087ffffffffffffffdc0c0c0'),
	(3536294902896812898, '\x41383030363266393634613635306330383632363433373333', '\x6a6f'),
	(3536294902896812898, '\x6c6a6f01383030363266393634613635306332313632363433373333', '\x96a8616363657074656492a8616c6c2d74696d65aa323032352d30332d3035c4087ffffffffffffffdc0c0c0'),
	(3536294902896812898, '\x41383030363266393634613635306330643632363433373333', '\x6a6f'),
	(3536294902896812898, '\x6c6a6f01383030363266393634613635306330653632363433373333', '\x96a8616363657074656492a8616c6c2d74696d65aa323032352d30332d3035c4087ffffffffffffffdc0c0c0'),
	(3536294902896812898, '\x41383030363266393634613635306330363632363433373333', '\x6a6f'),
	(3536294902896812898, '\x6c6a6f01383030363266393634613635306331333632363433373333', '\x96a8616363657074656492a8616c6c2d74696d65aa323032352d30332d3035c4087ffffffffffffffdc0c0c0'),
	(3536294902896812898, '\x41383030363266393634613635306332323632363433373333', '\x6a6f'),
	(3536294902896812898, '\x41383030363266393634613635306331623632363433373333', '\x6a6f'),
	(3536294902896812898, '\x41383030363266393634613635306331633632363433373333', '\x6a6f'),
	(3536294902896812898, '\x6c6a6f01383030363266393634613635306331373632363433373333', '\x96a8616363657074656492a8616c6c2d74696d65aa323032352d30332d3035c4087ffffffffffffffdc0c0c0'),
	(3536294902896812898, '\x6c6a6f01383030363266393634613635306330383632363433373333', '\x96a8616363657074656492a8616c6c2d74696d65aa323032352d30332d3035c4087ffffffffffffffdc0c0c0'),
	(3536294902896812898, '\x41383030363266393634613635306331613632363433373333', '\x6a6f'),
	(3536294902896812898, '\x6c6a6f01383030363266393634613635306331633632363433373333', '\x96a8616363657074656492a8616c6c2d74696d65aa323032352d30332d3035c4087ffffffffffffffdc0c0c0'),
	(3536294902896812898, '\x41383030363266393634613635306331323632363433373333', '\x6a6f'),
	(3536294902896812898, '\x6c6a6f01383030363266393634613635306331343632363433373333', '\x96a8616363657074656492a8616c6c2d74696d65aa323032352d30332d3035c4087ffffffffffffffdc0c0c0'),
	(3536294902896812898, '\x41383030363266393634613635306331303632363433373333', '\x6a6f'),
	(3536294902896812898, '\x6c6a6f01383030363266393634613635306331363632363433373333', '\x96a8616363657074656492a8616c6c2d74696d65aa323032352d30332d3035c4087ffffffffffffffdc0c0c0'),
	(3536294902896812898, '\x41383030363266393634613635306330373632363433373333', '\x6a6f'),
	(3536294902896812898, '\x41383030363266393634613635306331643632363433373333', '\x6a6f'),
	(3536294902896812898, '\x41383030363266393634613635306331373632363433373333', '\x6a6f'),
	(3536294902896812898, '\x6c6a6f01383030363266393634613635306331623632363433373333', '\x96a8616363657074656492a8616c6c2d74696d65aa323032352d30332d3035c4087ffffffffffffffdc0c0c0'),
	(3536294902896812898, '\x41383030363266393634613635306330663632363433373333', '\x6a6f'),
	(3536294902896812898, '\x41383030363266393634613635306332343632363433373333', '\x6a6f'),
	(3536294902896812898, '\x6c6a6f01383030363266393634613635306332343632363433373333', '\x96a46564697492a8616c6c2d74696d65aa323032352d30332d3035c4087ffffffffffffff5cf00062f964a650c24c0c0'),
	(3536294902896812898, '\x61383030363266393634613635306330303664626336643332', '\x86a26279a76c696272617279a476657262a465646974a6706c61796572a26a6fa66265666f7265c40c7b2273636f7265223a36307da56166746572c40c7b2273636f7265223a31307da6706572696f64a8616c6c2d74696d65'),
	(3536294902896812898, '\x506a6f01383030363266393634613635306330303664626336643332', '\x'),
	(3536294902896812898, '\x6c6a6f01383030363266393634613635306332353632363433373333', '\x96a8616363657074656491a8616c6c2d74696d65c4087ffffffffffffffccf00062f822c8dac00c0c0'),
	(3536294902896812898, '\x41383030363266393634613635306332353632363433373333', '\x6a6f'),
	(3536294902896812898, '\x51323032352d30332d303501383030363266393634613635306332363631333633333331', '\x6b696d'),
	(3536294902896812898, '\x6c6b696d01383030363266393634613635306332363631333633333331', '\x96a770656e64696e6792a8616c6c2d74696d65aa323032352d30332d3035c4087ffffffffffffff6c0c4097b2272756e223a327dc0'),
	(3536294902896812898, '\x5101383030363266393634613635306332363631333633333331', '\x6b696d'),
	(3536294902896812898, '\x41383030363266393634613635306332363631333633333331', '\x6b696d'),
	(3536294902896812898, '\x51616c6c2d74696d6501383030363266393634613635306332363631333633333331', '\x6b696d'),
	(-4162952447579602627, '\x74323032352d30332d3032', '\x0000000200000000'),
	(-4162952447579602627, '\x74323032352d30332d3034', '\x0000000200000000'),
	(-4162952447579602627, '\x74323032352d30332d3035', '\x0000000100000000'),
	(-2989489551493307729, '\x6c74696101383030363266393634613635306330303338363133363330', '\x96a8616363657074656491af7374616765312f616c6c2d74696d65c4087fffffffffffffe6c0c0c0'),
	(-2989489551493307729, '\x41383030363266393634613635306330303338363133363330', '\x746961'),
	(-2989489551493307729, '\x726363643631363936353838383538366430303962626464353134643131346161', '\x95cf00062faa683c6c00c4152da499b1c1cdfdb7127e3ba280062f964a650c0001a26175c40c80062f964a650c003861363091c0'),
	(-2989489551493307729, '\x58383030363266616136383363366330306363643631363936353838383538366430303962626464353134643131346161', '\x'),
	(-2989489551493307729, '\x6c74696101383030363266393634613635306330313338363133363330', '\x96a8616363657074656491af7374616765322f616c6c2d74696d65c4087ffffffffffffff5c0c0c0'),
	(-2989489551493307729, '\x41383030363266393634613635306330313338363133363330', '\x746961'),
	(-2989489551493307729, '\x726335333761346538303030613633663663373062626333376663396533306434', '\x95cf00062faa683c6c00c415960179db4ad3cb6f0c812a4980062f964a650c0001a26161c40c80062f964a650c013861363091c0'),
	(-2989489551493307729, '\x58383030363266616136383363366330306335333761346538303030613633663663373062626333376663396533306434', '\x'),
	(-2989489551493307729, '\x41383030363266393634613635306330323338363133363330', '\x746961'),
	(-2989489551493307729, '\x6c74696101383030363266393634613635306330323338363133363330', '\x96a8616363657074656491af7374616765332f616c6c2d74696d65c4087fffffffffffffedc0c0c0'),
	(-2989489551493307729, '\x726561316532653432326133313362646366633161323162383464633634303438', '\x95cf00062faa683c6c00c41556397ef0032adf459868170e80062f964a650c0001a26163c40c80062f964a650c023861363091c0'),
	(-2989489551493307729, '\x58383030363266616136383363366330306561316532653432326133313362646366633161323162383464633634303438', '\x'),
	(-2989489551493307729, '\x6c75676f01383030363266393634613635306330333337363133373336', '\x96a8616363657074656491af7374616765322f616c6c2d74696d65c4087fffffffffffffe1c0c0c0'),
	(-2989489551493307729, '\x41383030363266393634613635306330333337363133373336', '\x75676f'),
	(6536734230102046235, '\x41383030363266383232633864616330303633333936313332', '\x616265'),
	(6536734230102046235, '\x6c61626501383030363266383232633864616330303633333936313332', '\x96a8616363657074656491aa323032352d30332d3034c4087fffffffffffffd7c0c0c0'),
	(6536734230102046235, '\x41383030363266393634613635306330323633333936313332', '\x616265'),
	(6536734230102046235, '\x756265610130', '\x00000001000000000a323032352d30332d3034'),
	(6536734230102046235, '\x41383030363266383232633864616330323335333933373331', '\x626561'),
	(6536734230102046235, '\x6c62656101383030363266383232633864616330323335333933373331', '\x96a8616363657074656491aa323032352d30332d3034c4087fffffffffffffe1c0c0c0'),
	(6536734230102046235, '\x41383030363266383232633864616330313633363333313338', '\x616265'),
	(6536734230102046235, '\x41383030363266383232633864616330333334333433333631', '\x63616c'),
	(6536734230102046235, '\x6c63616c01383030363266383232633864616330333334333433333631', '\x96a8616363657074656491aa323032352d30332d3034c4087fffffffffffffebc0c0c0'),
	(6536734230102046235, '\x74323032352d30332d3034', '\x0000000400000000'),
	(6536734230102046235, '\x61383030363266393634613635306330303664626336643333', '\x84a26279a76c696272617279a476657262a6757064617465a66265666f7265c4187b2270726f6d6f74655f6d696e5f73636f7265223a33357da56166746572c41a7b2270726f6d6f74655f6d696e5f73636f7265223a6e756c6c7d'),
	(6536734230102046235, '\x73323032352d30332d3034', '\x83a56669786564cf00062f8d120d0000a76375746f6666739192a56368657374c400a562616e64739183a46e616d65a56368657374a3746f7001a3706572a6636f686f7274'),
	(6536734230102046235, '\x67323032352d30332d3034207f056c6f772d31', '\x82a56669786564cf00062f8d120d0000a76375746f66667391c4397fffffffffffffd780062f822c8dac00ffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffff'),
	(6536734230102046235, '\x67323032352d30332d3034207f056c6f772d32', '\x82a56669786564cf00062f8d120d0000a76375746f66667391c4397fffffffffffffe180062f822c8dac02ffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffff'),
	(6536734230102046235, '\x42626561', '\x31'),
	(6536734230102046235, '\x61383030363266393634613635306330303664626336643334', '\x83a26279a76c696272617279a476657262a362616ea6706c61796572a3626561'),
	(6536734230102046235, '\x5062656101383030363266393634613635306330303664626336643334', '\x'),
	(878001232675829890, '\x61383030363266393634613635306330303664626336643335', '\x84a26279a76c696272617279a476657262a56d65726765a6706c61796572a3616265a66d6572676564a96162652d6775657374'),
	(878001232675829890, '\x506162652d677565737401383030363266393634613635306330303664626336643335', '\x'),
	(878001232675829890, '\x5061626501383030363266393634613635306330303664626336643335', '\x'),
	(6536734230102046235, '\x756162650130', '\x00000002000000000a323032352d30332d3034'),
	(6536734230102046235, '\x61383030363266393634613635306330303664626336643336', '\x84a26279a76c696272617279a476657262a56d65726765a6706c61796572a3616265a66d6572676564a96162652d6775657374'),
	(6536734230102046235, '\x506162652d677565737401383030363266393634613635306330303664626336643336', '\x'),
	(6536734230102046235, '\x5061626501383030363266393634613635306330303664626336643336', '\x'),
	(6536734230102046235, '\x6c61626501383030363266383232633864616330313633363333313338', '\x98a8616363657074656491aa323032352d30332d3034c4087ffffffffffffff5c0c0c09091aa323032352d30332d3034'),
	(6536734230102046235, '\x7563616c0130', '\x00000001000000000a323032352d30332d303400000001000000030a323032352d30332d3035'),
	(6536734230102046235, '\x6c61626501383030363266393634613635306330323633333936313332', '\x96a77665726469637490c400c0c0c0'),
	(6536734230102046235, '\x6d', '\x38303036326639363461363530633033'),
	(654014003866605123, '\x42646f742d6775657374', '\x34'),
	(6536734230102046235, '\x41383030363266393634613635306330343334333433333631', '\x63616c'),
	(6536734230102046235, '\x6c63616c01383030363266393634613635306330343334333433333631', '\x96a8616363657074656491aa323032352d30332d3035c4087ffffffffffffffec0c0c0'),
	(6536734230102046235, '\x74323032352d30332d3035', '\x0000000100000000'),
	(6536734230102046235, '\x726133663839653166316534646633353337326537393462646565373564653664', '\x95cf00062faa683c6c00c4100b8f9e4b0bd58bb1d77db91500000004a0c40090'),
	(6536734230102046235, '\x58383030363266616136383363366330306133663839653166316534646633353337326537393462646565373564653664', '\x'),
	(6536734230102046235, '\x61383030363266393634613635306330303664626336643337', '\x86a26279a76c696272617279a476657262a56772616e74a6706c61796572a363616ca66265666f7265c4137b22617474656d7074735f6c656674223a317da56166746572c4137b22617474656d7074735f6c656674223a347da6706572696f64aa323032352d30332d3035'),
	(6536734230102046235, '\x5063616c01383030363266393634613635306330303664626336643337', '\x'),
	(878001232675829890, '\x61383030363266393634613635306330303664626336643338', '\x84a26279a76c696272617279a476657262a56d65726765a6706c61796572a3646f74a66d6572676564a9646f742d6775657374'),
	(878001232675829890, '\x50646f7401383030363266393634613635306330303664626336643338', '\x'),
	(878001232675829890, '\x50646f742d677565737401383030363266393634613635306330303664626336643338', '\x'),
	(654014003866605123, '\x66646f7402', '\x83a36f6c64c409646f742d6775657374a36e6577c403646f74a5626567616ecf00062f964a650c02'),
	(654014003866605123, '\x66646f742d677565737402', '\x83a36f6c64c409646f742d6775657374a36e6577c403646f74a5626567616ecf00062f964a650c02'),
	(654014003866605123, '\x61383030363266393634613635306330303664626336643339', '\x84a26279a76c696272617279a476657262a56d65726765a6706c61796572a3646f74a66d6572676564a9646f742d6775657374'),
	(654014003866605123, '\x50646f7401383030363266393634613635306330303664626336643339', '\x'),
	(654014003866605123, '\x50646f742d677565737401383030363266393634613635306330303664626336643339', '\x'),
	(7427666557931833422, '\x61383030363266393634613635306330303664626336643361', '\x84a26279a76c696272617279a476657262a5636c6f7365a66265666f7265c4127b22636c6f7365735f6174223a6e756c6c7da56166746572c4247b22636c6f7365735f6174223a22323032352d30332d30355431313a30303a30305a227d'),
	(7427666557931833422, '\x73616c6c2d74696d65', '\x85a56669786564cf00062f964a650c00a76375746f6666739292a4676f6c64c4117ffffffffffffffa80062f964a650c006592a3637570c4107ffffffffffffffffffffffffffffffba562616e64739282a46e616d65a4676f6c64a3746f700183a46e616d65a3637570a3746f7001a3706572a47465616da57465616d73810191c403726564ad6861735f7374616e64696e6773c3'),
	(878001232675829890, '\x61383030363266393634613635306330303664626336643362', '\x84a26279a76c696272617279a476657262a56d65726765a6706c61796572a37a6564a66d6572676564a96164612d6775657374'),
	(878001232675829890, '\x507a656401383030363266393634613635306330303664626336643362', '\x'),
	(878001232675829890, '\x506164612d677565737401383030363266393634613635306330303664626336643362', '\x'),
	(7427666557931833422, '\x61383030363266393634613635306330303664626336643363', '\x84a26279a76c696272617279a476657262a56d65726765a6706c61796572a37a6564a66d6572676564a96164612d6775657374'),
	(7427666557931833422, '\x507a656401383030363266393634613635306330303664626336643363', '\x'),
	(7427666557931833422, '\x506164612d677565737401383030363266393634613635306330303664626336643363', '\x'),
	(7427666557931833422, '\x6d', '\x38303036326639363461363530633031'),
	(7427666557931833422, '\x63616c6c2d74696d65207a6564', '\x81a87374616e64696e6782a56669786564cf00062f964a650c00a36b6579c4107ffffffffffffffa80062f964a650c00'),
	(7427666557931833422, '\x437a656401616c6c2d74696d65', '\x'),
	(7427666557931833422, '\x67616c6c2d74696d65200103726564', '\x83a56669786564cf00062f964a650c00a76375746f66667392c400c429ffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffa36b6579c41b7ffffffffffffffffffffffffffffff60000000000000000726564'),
	(878001232675829890, '\x61383030363266393634613635306330303664626336643364', '\x82a26279a76c696272617279a476657262a56572617365'),
	(8354105393375475393, '\x63323032352d30332d303420726165', '\x82a57072697a65a673696c766572a36b6579c4103f5b0380e5727eb95b3aa6fdc82e22b5'),
	(8354105393375475393, '\x4372616501323032352d30332d3034', '\x'),
	(8354105393375475393, '\x73323032352d30332d3034', '\x85a9616e6e6f756e636564cf00062f8d120d0000a66e6f74696365cf00062f964a650c00a56669786564cf00062f8d120d0000a76375746f6666739292a4676f6c64c4397ffffffffffffffd80062f822c8dac02ffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffff92a673696c766572c4397ffffffffffffffe80062f822c8dac01ffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffa562616e64739282a46e616d65a4676f6c64a3746f700182a46e616d65a673696c766572a3746f7002'),
	(8354105393375475393, '\x70', '\x82a77468726f756768cf00062f8d120d0000a46c617374cf00062f964a650c00'),
	(8354105393375475393, '\x6538303036326639363461363530633030', '\x86a57374616d70cf00062f964a650c00a26964d9246576745f3062333439386636393939663362386534313961396236613335623738646566a474797065ac706572696f642e66696e616ca26174cf00062f8d120d0000a6706572696f64aa323032352d30332d3034a5686f6c6473d3ffe0000000000001'),
	(8354105393375475393, '\x42736f6c', '\x31'),
	(8354105393375475393, '\x6f38303036326639363461363530633030373331313963636401323032352d30332d3034', '\x63'),
	(8354105393375475393, '\x61383030363266393634613635306330303664626336643365', '\x83a26279a76c696272617279a476657262a362616ea6706c61796572a3736f6c'),
	(8354105393375475393, '\x50736f6c01383030363266393634613635306330303664626336643365', '\x'),
	(7378438839186884462, '\x6c756d6101383030363266393634613635306330303334333433373331', '\x96a8616363657074656491a8616c6c2d74696d65c4087fffffffffffffffc0c0c0'),
	(7378438839186884462, '\x4e756d6101756d61', '\x'),
	(7378438839186884462, '\x41383030363266393634613635306330303334333433373331', '\x756d61'),
	(7378438839186884462, '\x4e76696301766963', '\x'),
	(7378438839186884462, '\x41383030363266393634613635306330313634333033383635', '\x766963'),
	(7378438839186884462, '\x6c76696301383030363266393634613635306330313634333033383635', '\x96a8616363657074656491a8616c6c2d74696d65c4087ffffffffffffffec0c0c0'),
	(7378438839186884462, '\x6c77657301383030363266393634613635306330323634363433353331', '\x96a8616363657074656491a8616c6c2d74696d65c4087ffffffffffffffdc0c0c0'),
	(7378438839186884462, '\x41383030363266393634613635306330323634363433353331', '\x776573'),
	(7378438839186884462, '\x4e77657301776573', '\x'),
	(7378438839186884462, '\x41383030363266393634613635306330333334333433373331', '\x756d61'),
	(7378438839186884462, '\x6c756d6101383030363266393634613635306330333334333433373331', '\x96a46564697491a8616c6c2d74696d65c400cf00062f964a650c03c40b7b22766964656f223a317dc0'),
	(7378438839186884462, '\x61383030363266393634613635306330303664626336643366', '\x86a26279a76c696272617279a476657262a465646974a6706c61796572a3756d61a66265666f7265c42d7b226e616d65223a22556d61222c226c6f636b6564223a66616c73652c226d65746164617461223a6e756c6c7da56166746572c4347b226e616d65223a22c39c6d61222c226c6f636b6564223a747275652c226d65746164617461223a7b22766964656f223a317d7da6706572696f64a8616c6c2d74696d65'),
	(7378438839186884462, '\x50756d6101383030363266393634613635306330303664626336643366', '\x'),
	(7378438839186884462, '\x61383030363266393634613635306330303664626336643430', '\x84a26279a76c696272617279a476657262a362616ea6706c61796572a3776573a6726561736f6ea56120626f74'),
	(7378438839186884462, '\x5077657301383030363266393634613635306330303664626336643430', '\x'),
	(878001232675829890, '\x73303030303030303030303030', '\x766963'),
	(878001232675829890, '\x70766963', '\x73303030303030303030303030'),
	(878001232675829890, '\x61383030363266393634613635306330303664626336643431', '\x83a26279a76c696272617279a476657262a362616ea6706c61796572a3766963'),
	(878001232675829890, '\x5076696301383030363266393634613635306330303664626336643431', '\x'),
	(7378438839186884462, '\x42766963', '\x32'),
	(878001232675829890, '\x70776573', '\x73303030303030303030303031'),
	(878001232675829890, '\x73303030303030303030303031', '\x776573'),
	(878001232675829890, '\x61383030363266393634613635306330303664626336643432', '\x83a26279a76c696272617279a476657262a362616ea6706c61796572a3776573'),
	(878001232675829890, '\x5077657301383030363266393634613635306330303664626336643432', '\x'),
	(7378438839186884462, '\x42776573', '\x33'),
	(878001232675829890, '\x6e', '\x82a5616464656403a662616e6e656403'),
	(878001232675829890, '\x73303030303030303030303032', '\x78616e'),
	(878001232675829890, '\x7078616e', '\x73303030303030303030303032'),
	(878001232675829890, '\x61383030363266393634613635306330303664626336643433', '\x83a26279a76c696272617279a476657262a362616ea6706c61796572a378616e'),
	(878001232675829890, '\x5078616e01383030363266393634613635306330303664626336643433', '\x'),
	(8065990463073367051, '\x726261363662363831383765336330313965386332363636356462313139663661', '\x95cf00062fab3ed01000c415cb0ecb1234a14947e463574180062f9720f8b00001a161c40091c0'),
	(8065990463073367051, '\x58383030363266616233656430313030306261363662363831383765336330313965386332363636356462313139663661', '\x'),
	(8065990463073367051, '\x726132383935386139633333636561636466613430616166346334373235646262', '\x95cf00062fab3ed01000c4163ff7e1c7d4e922badade68d080062f9720f8b0000101a26361c4009292c408000000000000006301c0'),
	(8065990463073367051, '\x58383030363266616233656430313030306132383935386139633333636561636466613430616166346334373235646262', '\x'),
	(4886907025296216982, '\x61383030363266393732306638623030303664626336643434', '\x84a26279a76c696272617279a476657262a5636c6f7365a66265666f7265c4127b22636c6f7365735f6174223a6e756c6c7da56166746572c4247b22636c6f7365735f6174223a22323032352d30332d30355431323a30303a30305a227d'),
	(-6776309378433128178, '\x69616e79', '\x84a26174cf00062f964a650c00a4726f7773b062366466613038376232333936306636a473656564b062363736613532343837616165336637a46d6f7374cd01f4'),
	(-6776309378433128178, '\x61383030363266393634613635306330303664626336643436', '\x83a26279a76c696272617279a476657262a6696d706f7274a56166746572c40a7b22726f7773223a337d'),
	(-6776309378433128178, '\x723831343731643730326636363632646336656264303564616262373064373435', '\x95cf00062faa683c6c00c400a3636161c40090'),
	(-6776309378433128178, '\x58383030363266616136383363366330303831343731643730326636363632646336656264303564616262373064373435', '\x');
INSERT INTO the_sample.boards VALUES
	(8065990463073367051, 'coins', '790d623f8af81723', 3, 1741176000000001, 1741176000000000, 1741176000000002, 153, 154, 2, 1539245265301994611, '\x7b226b656570223a2273756d222c2274696573223a22636f6d7065746974696f6e222c22636865636b5f6e616d6573223a747275657d'),
	(-6413507450677767679, 'arcade', '45e184e96ac56b7c', 4, 1741165200000009, 1741165200000000, 1741165200000004, 6, 22, 2, 2617139589019381189, '\x7b2274696573223a2264656e7365222c22706572696f6473223a5b22616c6c2d74696d65222c226461696c79222c227765656b6c79222c2263726f6e3a302036202a202a2031225d2c2274696d657a6f6e65223a224575726f70652f4f736c6f222c227365676d656e7473223a5b22636f756e747279222c226d6f6465225d2c227469746c65223a22417263616465222c226772616365223a36302c2272657461696e223a322c22706c617965725f777269746573223a747275652c22636865636b5f6e616d6573223a747275652c226f70656e5f7465616d73223a66616c73657d'),
	(-5642059920374717333, 'empty', 'ad0f5253083c6127', 3, 1741172400000000, 0, 0, 0, 0, 0, 0, '\x7b22636865636b5f6e616d6573223a747275657d'),
	(-3499243857637681766, 'cup', 'ad5fe218c1f31df6', 4, 1741172400000002, 1741172400000000, 1741172400000000, 1, 1, 0, 1509049232599632395, '\x7b226f70656e735f6174223a22323032352d30332d30315430303a30303a30305a222c22636c6f7365735f6174223a22323032352d30332d30355431313a30303a30305a222c22626c696e64223a747275652c2270726976617465223a747275652c22636865636b5f6e616d6573223a747275652c22616e6e6f756e63696e67223a7b2266696e616c5f7468726f756768223a313734313137323430303030303030307d7d'),
	(3031725881491896917, 'medals', 'c86ccbfda7eb65de', 3, 1741172400000003, 1741172400000000, 1741172400000002, 3, 3, 0, 3165058605618246873, '\x7b2274696573223a2264656e7365222c22636f6c756d6e73223a5b7b226e616d65223a22676f6c64227d2c7b226e616d65223a2274696d65222c226f72646572223a22617363222c22646563696d616c73223a322c22666f726d6174223a2274696d65227d5d2c22706572696f6473223a5b226d6f6e74686c79222c22796561726c79225d2c22636865636b5f6e616d6573223a747275657d'),
	(3536294902896812898, 'runs', '0a92f311489f3ad4', 4, 1741172400000011, 1741172400000000, 1741172400000038, 3, 36, 2, 4821851014695590719, '\x7b226b656570223a2273756d222c22706572696f6473223a5b22616c6c2d74696d65222c226461696c79225d2c227365676d656e7473223a5b226c616e64225d2c22686973746f7279223a747275652c22686973746f72795f64617973223a3336352c22636865636b5f6e616d6573223a747275657d'),
	(3768606975313795350, 'sprint', 'c2a9b40a58b1749e', 3, 1741172400000004, 1741172400000000, 1741172400000000, 3, 4, 0, 7480139440792952, '\x7b226f72646572223a22617363222c226b656570223a226c6174657374222c22646563696d616c73223a332c22636f756e745f6d656d62657273223a22617070726f78696d617465222c226d61785f73636f7265223a39392c22636865636b5f6e616d6573223a747275657d'),
	(-5401036827258668194, 'levels', '5e4ecb24c9c98fa0', 3, 1741172400000001, 1741172400000000, 1741172400000001, 1, 2, 0, 5789368691227114311, '\x7b22636865636b5f6e616d6573223a747275652c22737461676573223a5b2231222c2232222c2233222c2234222c2235222c2236222c2237222c2238222c2239222c223130222c223131222c223132222c223133222c223134222c223135222c223136222c223137222c223138222c223139222c223230222c223231222c223232222c223233222c223234222c223235222c223236222c223237222c223238222c223239222c223330222c223331222c223332222c223333222c223334222c223335222c223336222c223337222c223338222c223339222c223430222c223431222c223432222c223433222c223434222c223435222c223436222c223437222c223438222c223439222c223530222c223531222c223532222c223533222c223534222c223535222c223536222c223537222c223538222c223539222c223630222c223631222c223632222c223633222c223634222c223635222c223636222c223637222c223638222c223639222c223730222c223731222c223732222c223733222c223734222c223735222c223736222c223737222c223738222c223739222c223830222c223831222c223832222c223833222c223834222c223835222c223836222c223837222c223838222c223839222c223930222c223931222c223932222c223933222c223934222c223935222c223936222c223937222c223938222c223939222c22313030222c22313031222c22313032222c22313033222c22313034222c22313035222c22313036222c22313037222c22313038222c22313039222c22313130222c22313131222c22313132222c22313133222c22313134222c22313135222c22313136222c22313137222c22313138222c22313139222c22313230222c22313231222c22313232222c22313233222c22313234222c22313235222c22313236222c22313237222c22313238222c22313239222c22313330225d7d'),
	(-4162952447579602627, 'rivals', '892340a9eb5cd846', 3, 1741172400000005, 1741172400000000, 1741172400000000, 5, 5, 2, 7181979592747742938, '\x7b22706572696f6473223a5b226461696c79222c22726f6c6c696e673a3364225d2c227365676d656e7473223a5b22636c616e225d2c2272657461696e223a312c226c656167756573223a7b227469657273223a5b226c6f77222c2268696768225d2c2273697a65223a322c2270726f6d6f7465223a312c2272656c6567617465223a307d2c227465616d73223a7b226279223a22636c616e227d2c22636865636b5f6e616d6573223a747275657d'),
	(-2989489551493307729, 'tour', 'a2a8fc8998ce7efb', 3, 1741172400000004, 1741172400000000, 1741172400000003, 2, 4, 2, 7461166674399309995, '\x7b227365676d656e7473223a5b226c616e64225d2c22686973746f7279223a747275652c22636865636b5f6e616d6573223a747275652c22737461676573223a5b2261222c2262222c2263225d2c22626573745f737461676573223a322c226d696e5f737461676573223a327d'),
	(6536734230102046235, 'trials', '0c1d52fff0a74a42', 5, 1741172400000006, 1741172400000000, 1741172400000004, 2, 5, 2, 4400021138084910596, '\x7b226b656570223a2273756d222c22706572696f6473223a5b226461696c79225d2c22686973746f7279223a747275652c226c656167756573223a7b227469657273223a5b226c6f77222c2268696768225d2c2273697a65223a322c2270726f6d6f7465223a312c2272656c6567617465223a307d2c227072697a6573223a5b7b226e616d65223a226368657374222c22746f70223a312c22706572223a22636f686f7274227d5d2c22636865636b5f6e616d6573223a747275652c226d61785f617474656d707473223a322c22616e6e6f756e63696e67223a7b2266696e616c5f7468726f756768223a313734313133323830303030303030302c2270726f6d6f74655f6d696e5f73636f726573223a5b5b22323032352d30332d3035222c33355d5d7d7d'),
	(-6776309378433128178, 'tally', 'c882be24c2d1a6b4', 0, 1741172400000002, 1741172400000000, 1741172400000003, 3, 4, 0, 749401458951753512, '\x7b226b656570223a2273756d222c22636865636b5f6e616d6573223a747275657d'),
	(878001232675829890, '_bans', '178b9745c28a5048', 0, 1741172400000000, 1741172400000000, 0, 0, 0, 0, 6883386305957949582, '\x7b7d'),
	(654014003866605123, 'halfway', '11974aa5d21c9c6e', 3, 1741172400000003, 1741172400000000, 1741172400000002, 1, 2, 0, 8181090936723650832, '\x7b226b656570223a2273756d222c22636865636b5f6e616d6573223a747275657d'),
	(4886907025296216982, 'expired', '7b84a3f09125a123', 1, 1741176000000002, 1741176000000000, 1741176000000000, 1, 1, 0, 3938696880694453657, '\x7b22636c6f7365735f6174223a22323032352d30332d30355431323a30303a30305a222c2264656c6574655f6166746572223a302c22636865636b5f6e616d6573223a747275652c22616e6e6f756e63696e67223a7b2266696e616c5f7468726f756768223a313734313137363030303030303030307d7d'),
	(8354105393375475393, 'season', '31fc67ff67c65354', 4, 1741172400000001, 1741172400000000, 1741086000000002, 2, 3, 0, 6500507819328369485, '\x7b22706572696f6473223a5b226461696c79225d2c2272657461696e223a302c22616e6e6f756e6365223a747275652c227072697a6573223a5b7b226e616d65223a22676f6c64222c22746f70223a317d2c7b226e616d65223a2273696c766572222c22746f70223a327d5d2c22636865636b5f6e616d6573223a747275652c22616e6e6f756e63696e67223a7b2273696e6365223a313734313038363030303030303030302c2272656c6561736564223a313734313038363030303030303030302c2266696e616c5f7468726f756768223a313734313133323830303030303030307d7d'),
	(7378438839186884462, 'people', '80a57e932d003300', 3, 1741172400000007, 1741172400000000, 1741172400000003, 1, 3, 2, 1291098983806045150, '\x7b22686973746f7279223a747275652c22636865636b5f6e616d6573223a747275657d'),
	(7427666557931833422, 'photo', '6ad395c181835c53', 4, 1741172400000005, 1741172400000000, 1741172400000001, 2, 3, 2, 889166865123868496, '\x7b227365676d656e7473223a5b22636c616e225d2c22636c6f7365735f6174223a22323032352d30332d30355431313a30303a30305a222c227465616d73223a7b226279223a22636c616e227d2c227072697a6573223a5b7b226e616d65223a22676f6c64222c22746f70223a317d2c7b226e616d65223a22637570222c22746f70223a312c22706572223a227465616d227d5d2c22636865636b5f6e616d6573223a747275652c22616e6e6f756e63696e67223a7b2266696e616c5f7468726f756768223a313734313137323430303030303030307d7d'),
	(-5471005950998378743, NULL, '6113d95c667d7519', 0, 1741176000000001, 1741176000000000, 1741176000000000, 1, 1, 0, 1149198784150885817, '\x7b2264656c6574655f6166746572223a302c22636865636b5f6e616d6573223a747275657d'),
	(-4423851751882600764, NULL, '2bfb0cd77277d516', 0, 1741176000000000, 1741176000000000, 0, 0, 0, 0, 9046526284241475735, '\x7b22636865636b5f6e616d6573223a747275657d');
INSERT INTO the_sample.cleanup VALUES
	(-5471005950998378743, 0, -9007199254740991, NULL),
	(-4423851751882600764, 0, 1741176600000000, NULL);
INSERT INTO the_sample.jobs VALUES
	('45e184e96ac56b7c', 'upkeep', 'arcade', '\x6c6f6f6b2031373430383639373030303030303030', 1740869700000000),
	('45e184e96ac56b7c', 'upkeep', 'arcade', '\x72656365697074732031373430393036303030303030303030', 1740906000000000),
	('45e184e96ac56b7c', 'upkeep', 'arcade', '\x616374696f6e732031373732343936303030303030303030', 1772496000000000),
	('45e184e96ac56b7c', 'upkeep', 'arcade', '\x616374696f6e732031373732383431363030303030303030', 1772841600000000),
	('45e184e96ac56b7c', 'upkeep', 'arcade', '\x6c6f6f6b2032386663303135373562366635616435', 1741165200000000),
	('790d623f8af81723', 'upkeep', 'coins', '\x616374696f6e732031373732383431363030303030303030', 1772841600000000),
	('ad5fe218c1f31df6', 'upkeep', 'cup', '\x616374696f6e732031373732383431363030303030303030', 1772841600000000),
	('0a92f311489f3ad4', 'upkeep', 'runs', '\x6c6f6f6b2035646633623863666530333930313431', 1741172400000000),
	('0a92f311489f3ad4', 'upkeep', 'runs', '\x72656365697074732031373431323538383030303030303030', 1741258800000000),
	('0a92f311489f3ad4', 'upkeep', 'runs', '\x616374696f6e732031373732383431363030303030303030', 1772841600000000),
	('892340a9eb5cd846', 'upkeep', 'rivals', '\x6c6f6f6b2031373431323138393030303030303030', 1741218900000000),
	('a2a8fc8998ce7efb', 'upkeep', 'tour', '\x72656365697074732031373431323538383030303030303030', 1741258800000000),
	('0c1d52fff0a74a42', 'upkeep', 'trials', '\x616374696f6e732031373732383431363030303030303030', 1772841600000000),
	('0c1d52fff0a74a42', 'upkeep', 'trials', '\x6c6f6f6b2031643433393462323238376231623834', 1741172460000000),
	('0c1d52fff0a74a42', 'upkeep', 'trials', '\x6c6f6f6b2038386639363666383162613266653663', 1741258800000000),
	('11974aa5d21c9c6e', 'upkeep', 'halfway', '\x6c6f6f6b2063353536303362316633633734633135', 1741172460000000),
	('6ad395c181835c53', 'upkeep', 'photo', '\x616374696f6e732031373732383431363030303030303030', 1772841600000000),
	('6ad395c181835c53', 'upkeep', 'photo', '\x6c6f6f6b2037346430356232303166313233373465', 1741172460000000),
	('31fc67ff67c65354', 'upkeep', 'season', '\x6c6f6f6b2066333437363938356231366361363262', 1741086000000000),
	('31fc67ff67c65354', 'upkeep', 'season', '\x6c6f6f6b2038643934346537643238663438363436', 1741172400000000),
	('80a57e932d003300', 'upkeep', 'people', '\x616374696f6e732031373732383431363030303030303030', 1772841600000000),
	('178b9745c28a5048', 'upkeep', '_bans', '\x616374696f6e732031373732383431363030303030303030', 1772841600000000),
	('790d623f8af81723', 'upkeep', 'coins', '\x72656365697074732031373431323632343030303030303030', 1741262400000000),
	('7b84a3f09125a123', 'upkeep', 'expired', '\x6c6f6f6b2032336433373530376434626431633235', 1741176000000000),
	('c882be24c2d1a6b4', 'upkeep', 'tally', '\x616374696f6e732031373732383431363030303030303030', 1772841600000000),
	('c882be24c2d1a6b4', 'upkeep', 'tally', '\x72656365697074732031373431323538383030303030303030', 1741258800000000);
INSERT INTO the_sample.periods VALUES
	(1, -6413507450677767679, 'all-time', NULL),
	(2, -6413507450677767679, '2025-03-01', NULL),
	(3, -6413507450677767679, '2025-W09', NULL),
	(4, -6413507450677767679, '2025-02-24T05:00:00Z', NULL),
	(262145, -6413507450677767679, '2025-W08', NULL),
	(262146, -6413507450677767679, '2025-02-17T05:00:00Z', NULL),
	(393217, -6413507450677767679, '2025-03-02', NULL),
	(655361, -6413507450677767679, '2025-03-03', NULL),
	(655362, -6413507450677767679, '2025-W10', NULL),
	(655363, -6413507450677767679, '2025-03-03T05:00:00Z', NULL),
	(917505, -6413507450677767679, '2025-03-04', NULL),
	(1179649, -6413507450677767679, '2025-03-05', NULL),
	(1835009, 8065990463073367051, 'all-time', NULL),
	(2359297, 3031725881491896917, '2025-03', NULL),
	(2359298, 3031725881491896917, '2025', NULL),
	(2555905, 3768606975313795350, 'all-time', NULL),
	(2818049, -3499243857637681766, 'all-time', NULL),
	(2949121, 3536294902896812898, 'all-time', NULL),
	(2949122, 3536294902896812898, '2025-03-05', NULL),
	(3670017, -4162952447579602627, '2025-03-02', '\xff'),
	(3670018, -4162952447579602627, '3d-to-2025-03-02', '\xff'),
	(3670019, -4162952447579602627, '3d-to-2025-03-03', '\xff'),
	(3670020, -4162952447579602627, '3d-to-2025-03-04', '\xff'),
	(3801089, -4162952447579602627, '2025-03-04', '\xff'),
	(3801090, -4162952447579602627, '3d-to-2025-03-05', '\xff'),
	(3801091, -4162952447579602627, '3d-to-2025-03-06', '\xff'),
	(3932161, -4162952447579602627, '2025-03-05', '\xff'),
	(3932162, -4162952447579602627, '3d-to-2025-03-07', '\xff'),
	(3997697, -2989489551493307729, 'stage1/all-time', NULL),
	(3997698, -2989489551493307729, 'all-time', NULL),
	(4063233, -2989489551493307729, 'stage2/all-time', NULL),
	(4128769, -2989489551493307729, 'stage3/all-time', NULL),
	(4259841, -5401036827258668194, 'stage1/all-time', NULL),
	(4259842, -5401036827258668194, 'all-time', NULL),
	(4259843, -5401036827258668194, 'stage130/all-time', NULL),
	(4325377, 6536734230102046235, '2025-03-04', NULL),
	(5505025, 6536734230102046235, '2025-03-05', NULL),
	(5636097, 654014003866605123, 'all-time', NULL),
	(5963777, 7427666557931833422, 'all-time', '\xff'),
	(6881281, 8354105393375475393, '2025-03-04', NULL),
	(7405569, 7378438839186884462, 'all-time', NULL),
	(8192001, 4886907025296216982, 'all-time', NULL),
	(8257537, -5471005950998378743, 'all-time', NULL),
	(8454145, -4423851751882600764, 'all-time', NULL),
	(8585217, -6776309378433128178, 'all-time', NULL);
INSERT INTO the_sample.players VALUES
	(-6413507450677767679, 2, '\x616e61', '\x7fffffffffffff9b80062f4425e0440093c4107b22646179223a5b302c6e756c6c5d7dc40a01024e4f0204736f6c6fc41a4318bd109781100001024e4f4318bd10978110000204736f6c6f'),
	(-6413507450677767679, 2, '\x626f', '\x7fffffffffffff9f80062f4425e0440193c0c40401024252c40c4318bd109781100001024252'),
	(-6413507450677767679, 1, '\x5a6fc3ab2fe69db1e4baac20f09f8eb2', '\x7fffffffffffff9d80062f4425e04402'),
	(-6413507450677767679, 2, '\x5a6fc3ab2fe69db1e4baac20f09f8eb2', '\x7fffffffffffff9d80062f4425e04402'),
	(-6413507450677767679, 3, '\x5a6fc3ab2fe69db1e4baac20f09f8eb2', '\x7fffffffffffff9d80062f4425e04402'),
	(-6413507450677767679, 4, '\x5a6fc3ab2fe69db1e4baac20f09f8eb2', '\x7fffffffffffff9d80062f4425e04402'),
	(-6413507450677767679, 0, '\x6c6566746f766572', '\x'),
	(-6413507450677767679, 262145, '\x6c6566746f766572', '\x7ffffffffffffffe80062e919d08d000'),
	(-6413507450677767679, 262146, '\x6c6566746f766572', '\x7ffffffffffffffe80062e919d08d000'),
	(-6413507450677767679, 3, '\x616e61', '\x7fffffffffffff9b80062f4425e0440093c4107b22646179223a5b302c6e756c6c5d7dc40a01024e4f0204736f6c6fc41a4318bd610ede900001024e4f4318bd610ede90000204736f6c6f'),
	(-6413507450677767679, 4, '\x616e61', '\x7fffffffffffff9b80062f4425e0440093c4107b22646179223a5b302c6e756c6c5d7dc40a01024e4f0204736f6c6fc41a4318bd610ede900001024e4f4318bd610ede90000204736f6c6f'),
	(-6413507450677767679, 393217, '\x616e61', '\x7fffffffffffff9c80062f5843b7a40093c4107b22646179223a5b312c6e756c6c5d7dc40a01024e4f0204736f6c6fc41a4318bd610ede900001024e4f4318bd610ede90000204736f6c6f'),
	(-6413507450677767679, 3, '\x626f', '\x7fffffffffffff9e80062f5843b7a40193c0c40401024252c40c4318bd610ede900001024252'),
	(-6413507450677767679, 4, '\x626f', '\x7fffffffffffff9e80062f5843b7a40193c0c40401024252c40c4318bd610ede900001024252'),
	(-6413507450677767679, 393217, '\x626f', '\x7fffffffffffff9e80062f5843b7a40193c0c40401024252c40c4318bd610ede900001024252'),
	(-6413507450677767679, 0, '\x616e61', '\x95a3416e61c403616e61cf00062f949d3dc400c40a01024e4f0204736f6c6fc4344318bd109781100001024e4f4318be5274f7100001024e4f4318bd10978110000204736f6c6f4318be5274f710000204736f6c6f'),
	(-6413507450677767679, 393217, '\x5a6fc3ab2fe69db1e4baac20f09f8eb2', '\x7fffffffffffff9d80062f5843b7a402'),
	(-6413507450677767679, 655363, '\x616e61', '\x7fffffffffffff9d80062f6c618f040093c4107b22646179223a5b322c6e756c6c5d7dc40a01024e4f0204736f6c6fc41a4318be5274f7100001024e4f4318be5274f710000204736f6c6f'),
	(-6413507450677767679, 1, '\x616e61', '\x7fffffffffffff9b80062f4425e0440093c4107b22646179223a5b302c6e756c6c5d7dc40a01024e4f0204736f6c6fc41a4318be5274f7100001024e4f4318be5274f710000204736f6c6f'),
	(-6413507450677767679, 655362, '\x616e61', '\x7fffffffffffff9d80062f6c618f040093c4107b22646179223a5b322c6e756c6c5d7dc40a01024e4f0204736f6c6fc41a4318be5274f7100001024e4f4318be5274f710000204736f6c6f'),
	(-6413507450677767679, 0, '\x626f', '\x95c0c400c0c40401024e4fc4244318bd1097811000010242524318be01fd999000010242524318be5274f7100001024e4f'),
	(-6413507450677767679, 655361, '\x616e61', '\x7fffffffffffff9d80062f6c618f040093c4107b22646179223a5b322c6e756c6c5d7dc40a01024e4f0204736f6c6fc41a4318bdb1863c100001024e4f4318bdb1863c10000204736f6c6f'),
	(-6413507450677767679, 655363, '\x626f', '\x7fffffffffffff9b80062f949d3dc40193c0c40401024e4fc40c4318be5274f7100001024e4f'),
	(-6413507450677767679, 1, '\x626f', '\x7fffffffffffff9b80062f949d3dc40193c0c40401024e4fc40c4318be5274f7100001024e4f'),
	(-6413507450677767679, 655361, '\x626f', '\x7fffffffffffff9d80062f6c618f040193c0c40401024252c40c4318bdb1863c100001024252'),
	(-6413507450677767679, 655362, '\x626f', '\x7fffffffffffff9b80062f949d3dc40193c0c40401024e4fc40c4318be5274f7100001024e4f'),
	(-6413507450677767679, 655361, '\x5a6fc3ab2fe69db1e4baac20f09f8eb2', '\x7fffffffffffff9d80062f6c618f0402'),
	(-6413507450677767679, 655362, '\x5a6fc3ab2fe69db1e4baac20f09f8eb2', '\x7fffffffffffff9d80062f6c618f0402'),
	(-6413507450677767679, 655363, '\x5a6fc3ab2fe69db1e4baac20f09f8eb2', '\x7fffffffffffff9d80062f6c618f0402'),
	(-6413507450677767679, 917505, '\x616e61', '\x7fffffffffffff9e80062f807f66640093c4107b22646179223a5b332c6e756c6c5d7dc40a01024e4f0204736f6c6fc41a4318be01fd99900001024e4f4318be01fd9990000204736f6c6f'),
	(-6413507450677767679, 917505, '\x626f', '\x7fffffffffffff9c80062f807f66640193c0c40401024252c40c4318be01fd99900001024252'),
	(-6413507450677767679, 0, '\x5a6fc3ab2fe69db1e4baac20f09f8eb2', '\x95a45a6fc3abc4037a6f65cf00062f949d3dc400c400c400'),
	(-6413507450677767679, 0, '\x6368656174', '\x98c0c400c0c40a01024e4f0204736f6c6fc4344318bd109781100001024e4f4318be5274f7100001024e4f4318bd10978110000204736f6c6f4318be5274f710000204736f6c6fc40001c3'),
	(-6413507450677767679, 4, '\x6368656174', '\x7ffffffffff0bdbf80062f4425e0440396c0c40a01024e4f0204736f6c6fc41a4318bd610ede900001024e4f4318bd610ede90000204736f6c6fc0c400c3'),
	(-6413507450677767679, 2, '\x6368656174', '\x7ffffffffff0bdbf80062f4425e0440396c0c40a01024e4f0204736f6c6fc41a4318bd109781100001024e4f4318bd10978110000204736f6c6fc0c400c3'),
	(-6413507450677767679, 393217, '\x6368656174', '\x7ffffffffff0bdbf80062f5843b7a40396c0c40a01024e4f0204736f6c6fc41a4318bd610ede900001024e4f4318bd610ede90000204736f6c6fc0c400c3'),
	(-6413507450677767679, 655361, '\x6368656174', '\x7ffffffffff0bdbf80062f6c618f040396c0c40a01024e4f0204736f6c6fc41a4318bdb1863c100001024e4f4318bdb1863c10000204736f6c6fc0c400c3'),
	(-6413507450677767679, 655363, '\x6368656174', '\x7ffffffffff0bdbf80062f6c618f040396c0c40a01024e4f0204736f6c6fc41a4318be5274f7100001024e4f4318be5274f710000204736f6c6fc0c400c3'),
	(-6413507450677767679, 3, '\x6368656174', '\x7ffffffffff0bdbf80062f4425e0440396c0c40a01024e4f0204736f6c6fc41a4318bd610ede900001024e4f4318bd610ede90000204736f6c6fc0c400c3'),
	(-6413507450677767679, 655362, '\x6368656174', '\x7ffffffffff0bdbf80062f6c618f040396c0c40a01024e4f0204736f6c6fc41a4318be5274f7100001024e4f4318be5274f710000204736f6c6fc0c400c3'),
	(-6413507450677767679, 1, '\x6368656174', '\x7ffffffffff0bdbf80062f4425e0440396c0c40a01024e4f0204736f6c6fc41a4318be5274f7100001024e4f4318be5274f710000204736f6c6fc0c400c3'),
	(-6413507450677767679, 917505, '\x5a6fc3ab2fe69db1e4baac20f09f8eb2', '\x7fffffffffffff9d80062f807f666402'),
	(-6413507450677767679, 1179649, '\x616e61', '\x7fffffffffffff9f80062f949d3dc40093c4107b22646179223a5b342c6e756c6c5d7dc40a01024e4f0204736f6c6fc41a4318be5274f7100001024e4f4318be5274f710000204736f6c6f'),
	(-6413507450677767679, 1179649, '\x626f', '\x7fffffffffffff9b80062f949d3dc40193c0c40401024e4fc40c4318be5274f7100001024e4f'),
	(-6413507450677767679, 1179649, '\x5a6fc3ab2fe69db1e4baac20f09f8eb2', '\x7fffffffffffff9d80062f949d3dc402'),
	(-6413507450677767679, 0, '\x6c75726b6572', '\x95a64c75726b6572c4066c75726b6572cf00062f949d3dc400c40401024a50c40c4318be5274f7100001024a50'),
	(-6413507450677767679, 0, '\x6379', '\x'),
	(-6413507450677767679, 917505, '\x6368656174', '\x7ffffffffff0bdbf80062f807f66640396c0c40a01024e4f0204736f6c6fc41a4318be01fd99900001024e4f4318be01fd9990000204736f6c6fc0c400c3'),
	(-6413507450677767679, 1179649, '\x6368656174', '\x7ffffffffff0bdbf80062f949d3dc40396c0c40a01024e4f0204736f6c6fc41a4318be5274f7100001024e4f4318be5274f710000204736f6c6fc0c400c3'),
	(-6413507450677767679, 0, '\x737472616e676572', '\x98c0c400c0c400c400c40001c2'),
	(8065990463073367051, 0, '\x70303030', '\x'),
	(8065990463073367051, 1835009, '\x70303030', '\x7fffffffffffffff80062f964a650c00'),
	(8065990463073367051, 0, '\x70303031', '\x'),
	(8065990463073367051, 1835009, '\x70303031', '\x7fffffffffffffda80062f964a650c01'),
	(8065990463073367051, 0, '\x70303032', '\x'),
	(8065990463073367051, 1835009, '\x70303032', '\x7fffffffffffffb580062f964a650c02'),
	(8065990463073367051, 0, '\x70303033', '\x'),
	(8065990463073367051, 1835009, '\x70303033', '\x7ffffffffffffff580062f964a650c03'),
	(8065990463073367051, 0, '\x70303034', '\x'),
	(8065990463073367051, 1835009, '\x70303034', '\x7fffffffffffffd080062f964a650c04'),
	(8065990463073367051, 0, '\x70303035', '\x'),
	(8065990463073367051, 1835009, '\x70303035', '\x7fffffffffffffab80062f964a650c05'),
	(8065990463073367051, 0, '\x70303036', '\x'),
	(8065990463073367051, 1835009, '\x70303036', '\x7fffffffffffffeb80062f964a650c06'),
	(8065990463073367051, 0, '\x70303037', '\x'),
	(8065990463073367051, 1835009, '\x70303037', '\x7fffffffffffffc680062f964a650c07'),
	(8065990463073367051, 0, '\x70303038', '\x'),
	(8065990463073367051, 1835009, '\x70303038', '\x7fffffffffffffa180062f964a650c08'),
	(8065990463073367051, 0, '\x70303039', '\x'),
	(8065990463073367051, 1835009, '\x70303039', '\x7fffffffffffffe180062f964a650c09'),
	(8065990463073367051, 0, '\x70303130', '\x'),
	(8065990463073367051, 1835009, '\x70303130', '\x7fffffffffffffbc80062f964a650c0a'),
	(8065990463073367051, 0, '\x70303131', '\x'),
	(8065990463073367051, 1835009, '\x70303131', '\x7ffffffffffffffc80062f964a650c0b'),
	(8065990463073367051, 0, '\x70303132', '\x'),
	(8065990463073367051, 1835009, '\x70303132', '\x7fffffffffffffd780062f964a650c0c'),
	(8065990463073367051, 0, '\x70303133', '\x'),
	(8065990463073367051, 1835009, '\x70303133', '\x7fffffffffffffb280062f964a650c0d'),
	(8065990463073367051, 0, '\x70303134', '\x'),
	(8065990463073367051, 1835009, '\x70303134', '\x7ffffffffffffff280062f964a650c0e'),
	(8065990463073367051, 0, '\x70303135', '\x'),
	(8065990463073367051, 1835009, '\x70303135', '\x7fffffffffffffcd80062f964a650c0f'),
	(8065990463073367051, 0, '\x70303136', '\x'),
	(8065990463073367051, 1835009, '\x70303136', '\x7fffffffffffffa880062f964a650c10'),
	(8065990463073367051, 0, '\x70303137', '\x'),
	(8065990463073367051, 1835009, '\x70303137', '\x7fffffffffffffe880062f964a650c11'),
	(8065990463073367051, 0, '\x70303138', '\x'),
	(8065990463073367051, 1835009, '\x70303138', '\x7fffffffffffffc380062f964a650c12'),
	(8065990463073367051, 0, '\x70303139', '\x'),
	(8065990463073367051, 1835009, '\x70303139', '\x7fffffffffffff9e80062f964a650c13'),
	(8065990463073367051, 0, '\x70303230', '\x'),
	(8065990463073367051, 1835009, '\x70303230', '\x7fffffffffffffde80062f964a650c14'),
	(8065990463073367051, 0, '\x70303231', '\x'),
	(8065990463073367051, 1835009, '\x70303231', '\x7fffffffffffffb980062f964a650c15'),
	(8065990463073367051, 0, '\x70303232', '\x'),
	(8065990463073367051, 1835009, '\x70303232', '\x7ffffffffffffff980062f964a650c16'),
	(8065990463073367051, 0, '\x70303233', '\x'),
	(8065990463073367051, 1835009, '\x70303233', '\x7fffffffffffffd480062f964a650c17'),
	(8065990463073367051, 0, '\x70303234', '\x'),
	(8065990463073367051, 1835009, '\x70303234', '\x7fffffffffffffaf80062f964a650c18'),
	(8065990463073367051, 0, '\x70303235', '\x'),
	(8065990463073367051, 1835009, '\x70303235', '\x7fffffffffffffef80062f964a650c19'),
	(8065990463073367051, 0, '\x70303236', '\x'),
	(8065990463073367051, 1835009, '\x70303236', '\x7fffffffffffffca80062f964a650c1a'),
	(8065990463073367051, 0, '\x70303237', '\x'),
	(8065990463073367051, 1835009, '\x70303237', '\x7fffffffffffffa580062f964a650c1b'),
	(8065990463073367051, 0, '\x70303238', '\x'),
	(8065990463073367051, 1835009, '\x70303238', '\x7fffffffffffffe580062f964a650c1c'),
	(8065990463073367051, 0, '\x70303239', '\x'),
	(8065990463073367051, 1835009, '\x70303239', '\x7fffffffffffffc080062f964a650c1d'),
	(8065990463073367051, 0, '\x70303330', '\x'),
	(8065990463073367051, 1835009, '\x70303330', '\x7fffffffffffff9b80062f964a650c1e'),
	(8065990463073367051, 0, '\x70303331', '\x'),
	(8065990463073367051, 1835009, '\x70303331', '\x7fffffffffffffdb80062f964a650c1f'),
	(8065990463073367051, 0, '\x70303332', '\x'),
	(8065990463073367051, 1835009, '\x70303332', '\x7fffffffffffffb680062f964a650c20'),
	(8065990463073367051, 0, '\x70303333', '\x'),
	(8065990463073367051, 1835009, '\x70303333', '\x7ffffffffffffff680062f964a650c21'),
	(8065990463073367051, 0, '\x70303334', '\x'),
	(8065990463073367051, 1835009, '\x70303334', '\x7fffffffffffffd180062f964a650c22'),
	(8065990463073367051, 0, '\x70303335', '\x'),
	(8065990463073367051, 1835009, '\x70303335', '\x7fffffffffffffac80062f964a650c23'),
	(8065990463073367051, 0, '\x70303336', '\x'),
	(8065990463073367051, 1835009, '\x70303336', '\x7fffffffffffffec80062f964a650c24'),
	(8065990463073367051, 0, '\x70303337', '\x'),
	(8065990463073367051, 1835009, '\x70303337', '\x7fffffffffffffc780062f964a650c25'),
	(8065990463073367051, 0, '\x70303338', '\x'),
	(8065990463073367051, 1835009, '\x70303338', '\x7fffffffffffffa280062f964a650c26'),
	(8065990463073367051, 0, '\x70303339', '\x'),
	(8065990463073367051, 1835009, '\x70303339', '\x7fffffffffffffe280062f964a650c27'),
	(8065990463073367051, 0, '\x70303430', '\x'),
	(8065990463073367051, 1835009, '\x70303430', '\x7fffffffffffffbd80062f964a650c28'),
	(8065990463073367051, 0, '\x70303431', '\x'),
	(8065990463073367051, 1835009, '\x70303431', '\x7ffffffffffffffd80062f964a650c29'),
	(8065990463073367051, 0, '\x70303432', '\x'),
	(8065990463073367051, 1835009, '\x70303432', '\x7fffffffffffffd880062f964a650c2a'),
	(8065990463073367051, 0, '\x70303433', '\x'),
	(8065990463073367051, 1835009, '\x70303433', '\x7fffffffffffffb380062f964a650c2b'),
	(8065990463073367051, 0, '\x70303434', '\x'),
	(8065990463073367051, 1835009, '\x70303434', '\x7ffffffffffffff380062f964a650c2c'),
	(8065990463073367051, 0, '\x70303435', '\x'),
	(8065990463073367051, 1835009, '\x70303435', '\x7fffffffffffffce80062f964a650c2d'),
	(8065990463073367051, 0, '\x70303436', '\x'),
	(8065990463073367051, 1835009, '\x70303436', '\x7fffffffffffffa980062f964a650c2e'),
	(8065990463073367051, 0, '\x70303437', '\x'),
	(8065990463073367051, 1835009, '\x70303437', '\x7fffffffffffffe980062f964a650c2f'),
	(8065990463073367051, 0, '\x70303438', '\x'),
	(8065990463073367051, 1835009, '\x70303438', '\x7fffffffffffffc480062f964a650c30'),
	(8065990463073367051, 0, '\x70303439', '\x'),
	(8065990463073367051, 1835009, '\x70303439', '\x7fffffffffffff9f80062f964a650c31'),
	(8065990463073367051, 0, '\x70303530', '\x'),
	(8065990463073367051, 1835009, '\x70303530', '\x7fffffffffffffdf80062f964a650c32'),
	(8065990463073367051, 0, '\x70303531', '\x'),
	(8065990463073367051, 1835009, '\x70303531', '\x7fffffffffffffba80062f964a650c33'),
	(8065990463073367051, 0, '\x70303532', '\x'),
	(8065990463073367051, 1835009, '\x70303532', '\x7ffffffffffffffa80062f964a650c34'),
	(8065990463073367051, 0, '\x70303533', '\x'),
	(8065990463073367051, 1835009, '\x70303533', '\x7fffffffffffffd580062f964a650c35'),
	(8065990463073367051, 0, '\x70303534', '\x'),
	(8065990463073367051, 1835009, '\x70303534', '\x7fffffffffffffb080062f964a650c36'),
	(8065990463073367051, 0, '\x70303535', '\x'),
	(8065990463073367051, 1835009, '\x70303535', '\x7ffffffffffffff080062f964a650c37'),
	(8065990463073367051, 0, '\x70303536', '\x'),
	(8065990463073367051, 1835009, '\x70303536', '\x7fffffffffffffcb80062f964a650c38'),
	(8065990463073367051, 0, '\x70303537', '\x'),
	(8065990463073367051, 1835009, '\x70303537', '\x7fffffffffffffa680062f964a650c39'),
	(8065990463073367051, 0, '\x70303538', '\x'),
	(8065990463073367051, 1835009, '\x70303538', '\x7fffffffffffffe680062f964a650c3a'),
	(8065990463073367051, 0, '\x70303539', '\x'),
	(8065990463073367051, 1835009, '\x70303539', '\x7fffffffffffffc180062f964a650c3b'),
	(8065990463073367051, 0, '\x70303630', '\x'),
	(8065990463073367051, 1835009, '\x70303630', '\x7fffffffffffff9c80062f964a650c3c'),
	(8065990463073367051, 0, '\x70303631', '\x'),
	(8065990463073367051, 1835009, '\x70303631', '\x7fffffffffffffdc80062f964a650c3d'),
	(8065990463073367051, 0, '\x70303632', '\x'),
	(8065990463073367051, 1835009, '\x70303632', '\x7fffffffffffffb780062f964a650c3e'),
	(8065990463073367051, 0, '\x70303633', '\x'),
	(8065990463073367051, 1835009, '\x70303633', '\x7ffffffffffffff780062f964a650c3f'),
	(8065990463073367051, 0, '\x70303634', '\x'),
	(8065990463073367051, 1835009, '\x70303634', '\x7fffffffffffffd280062f964a650c40'),
	(8065990463073367051, 0, '\x70303635', '\x'),
	(8065990463073367051, 1835009, '\x70303635', '\x7fffffffffffffad80062f964a650c41'),
	(8065990463073367051, 0, '\x70303636', '\x'),
	(8065990463073367051, 1835009, '\x70303636', '\x7fffffffffffffed80062f964a650c42'),
	(8065990463073367051, 0, '\x70303637', '\x'),
	(8065990463073367051, 1835009, '\x70303637', '\x7fffffffffffffc880062f964a650c43'),
	(8065990463073367051, 0, '\x70303638', '\x'),
	(8065990463073367051, 1835009, '\x70303638', '\x7fffffffffffffa380062f964a650c44'),
	(8065990463073367051, 0, '\x70303639', '\x'),
	(8065990463073367051, 1835009, '\x70303639', '\x7fffffffffffffe380062f964a650c45'),
	(8065990463073367051, 0, '\x70303730', '\x'),
	(8065990463073367051, 1835009, '\x70303730', '\x7fffffffffffffbe80062f964a650c46'),
	(8065990463073367051, 0, '\x70303731', '\x'),
	(8065990463073367051, 1835009, '\x70303731', '\x7ffffffffffffffe80062f964a650c47'),
	(8065990463073367051, 0, '\x70303732', '\x'),
	(8065990463073367051, 1835009, '\x70303732', '\x7fffffffffffffd980062f964a650c48'),
	(8065990463073367051, 0, '\x70303733', '\x'),
	(8065990463073367051, 1835009, '\x70303733', '\x7fffffffffffffb480062f964a650c49'),
	(8065990463073367051, 0, '\x70303734', '\x'),
	(8065990463073367051, 1835009, '\x70303734', '\x7ffffffffffffff480062f964a650c4a'),
	(8065990463073367051, 0, '\x70303735', '\x'),
	(8065990463073367051, 1835009, '\x70303735', '\x7fffffffffffffcf80062f964a650c4b'),
	(8065990463073367051, 0, '\x70303736', '\x'),
	(8065990463073367051, 1835009, '\x70303736', '\x7fffffffffffffaa80062f964a650c4c'),
	(8065990463073367051, 0, '\x70303737', '\x'),
	(8065990463073367051, 1835009, '\x70303737', '\x7fffffffffffffea80062f964a650c4d'),
	(8065990463073367051, 0, '\x70303738', '\x'),
	(8065990463073367051, 1835009, '\x70303738', '\x7fffffffffffffc580062f964a650c4e'),
	(8065990463073367051, 0, '\x70303739', '\x'),
	(8065990463073367051, 1835009, '\x70303739', '\x7fffffffffffffa080062f964a650c4f'),
	(8065990463073367051, 0, '\x70303830', '\x'),
	(8065990463073367051, 1835009, '\x70303830', '\x7fffffffffffffe080062f964a650c50'),
	(8065990463073367051, 0, '\x70303831', '\x'),
	(8065990463073367051, 1835009, '\x70303831', '\x7fffffffffffffbb80062f964a650c51'),
	(8065990463073367051, 0, '\x70303832', '\x'),
	(8065990463073367051, 1835009, '\x70303832', '\x7ffffffffffffffb80062f964a650c52'),
	(8065990463073367051, 0, '\x70303833', '\x'),
	(8065990463073367051, 1835009, '\x70303833', '\x7fffffffffffffd680062f964a650c53'),
	(8065990463073367051, 0, '\x70303834', '\x'),
	(8065990463073367051, 1835009, '\x70303834', '\x7fffffffffffffb180062f964a650c54'),
	(8065990463073367051, 0, '\x70303835', '\x'),
	(8065990463073367051, 1835009, '\x70303835', '\x7ffffffffffffff180062f964a650c55'),
	(8065990463073367051, 0, '\x70303836', '\x'),
	(8065990463073367051, 1835009, '\x70303836', '\x7fffffffffffffcc80062f964a650c56'),
	(8065990463073367051, 0, '\x70303837', '\x'),
	(8065990463073367051, 1835009, '\x70303837', '\x7fffffffffffffa780062f964a650c57'),
	(8065990463073367051, 0, '\x70303838', '\x'),
	(8065990463073367051, 1835009, '\x70303838', '\x7fffffffffffffe780062f964a650c58'),
	(8065990463073367051, 0, '\x70303839', '\x'),
	(8065990463073367051, 1835009, '\x70303839', '\x7fffffffffffffc280062f964a650c59'),
	(8065990463073367051, 0, '\x70303930', '\x'),
	(8065990463073367051, 1835009, '\x70303930', '\x7fffffffffffff9d80062f964a650c5a'),
	(8065990463073367051, 0, '\x70303931', '\x'),
	(8065990463073367051, 1835009, '\x70303931', '\x7fffffffffffffdd80062f964a650c5b'),
	(8065990463073367051, 0, '\x70303932', '\x'),
	(8065990463073367051, 1835009, '\x70303932', '\x7fffffffffffffb880062f964a650c5c'),
	(8065990463073367051, 0, '\x70303933', '\x'),
	(8065990463073367051, 1835009, '\x70303933', '\x7ffffffffffffff880062f964a650c5d'),
	(8065990463073367051, 0, '\x70303934', '\x'),
	(8065990463073367051, 1835009, '\x70303934', '\x7fffffffffffffd380062f964a650c5e'),
	(8065990463073367051, 0, '\x70303935', '\x'),
	(8065990463073367051, 1835009, '\x70303935', '\x7fffffffffffffae80062f964a650c5f'),
	(8065990463073367051, 0, '\x70303936', '\x'),
	(8065990463073367051, 1835009, '\x70303936', '\x7fffffffffffffee80062f964a650c60'),
	(8065990463073367051, 0, '\x70303937', '\x'),
	(8065990463073367051, 1835009, '\x70303937', '\x7fffffffffffffc980062f964a650c61'),
	(8065990463073367051, 0, '\x70303938', '\x'),
	(8065990463073367051, 1835009, '\x70303938', '\x7fffffffffffffa480062f964a650c62'),
	(8065990463073367051, 0, '\x70303939', '\x'),
	(8065990463073367051, 1835009, '\x70303939', '\x7fffffffffffffe480062f964a650c63'),
	(8065990463073367051, 0, '\x70313030', '\x'),
	(8065990463073367051, 1835009, '\x70313030', '\x7fffffffffffffbf80062f964a650c64'),
	(8065990463073367051, 0, '\x70313031', '\x'),
	(8065990463073367051, 1835009, '\x70313031', '\x7fffffffffffffff80062f964a650c65'),
	(8065990463073367051, 0, '\x70313032', '\x'),
	(8065990463073367051, 1835009, '\x70313032', '\x7fffffffffffffda80062f964a650c66'),
	(8065990463073367051, 0, '\x70313033', '\x'),
	(8065990463073367051, 1835009, '\x70313033', '\x7fffffffffffffb580062f964a650c67'),
	(8065990463073367051, 0, '\x70313034', '\x'),
	(8065990463073367051, 1835009, '\x70313034', '\x7ffffffffffffff580062f964a650c68'),
	(8065990463073367051, 0, '\x70313035', '\x'),
	(8065990463073367051, 1835009, '\x70313035', '\x7fffffffffffffd080062f964a650c69'),
	(8065990463073367051, 0, '\x70313036', '\x'),
	(8065990463073367051, 1835009, '\x70313036', '\x7fffffffffffffab80062f964a650c6a'),
	(8065990463073367051, 0, '\x70313037', '\x'),
	(8065990463073367051, 1835009, '\x70313037', '\x7fffffffffffffeb80062f964a650c6b'),
	(8065990463073367051, 0, '\x70313038', '\x'),
	(8065990463073367051, 1835009, '\x70313038', '\x7fffffffffffffc680062f964a650c6c'),
	(8065990463073367051, 0, '\x70313039', '\x'),
	(8065990463073367051, 1835009, '\x70313039', '\x7fffffffffffffa180062f964a650c6d'),
	(8065990463073367051, 0, '\x70313130', '\x'),
	(8065990463073367051, 1835009, '\x70313130', '\x7fffffffffffffe180062f964a650c6e'),
	(8065990463073367051, 0, '\x70313131', '\x'),
	(8065990463073367051, 1835009, '\x70313131', '\x7fffffffffffffbc80062f964a650c6f'),
	(8065990463073367051, 0, '\x70313132', '\x'),
	(8065990463073367051, 1835009, '\x70313132', '\x7ffffffffffffffc80062f964a650c70'),
	(8065990463073367051, 0, '\x70313133', '\x'),
	(8065990463073367051, 1835009, '\x70313133', '\x7fffffffffffffd780062f964a650c71'),
	(8065990463073367051, 0, '\x70313134', '\x'),
	(8065990463073367051, 1835009, '\x70313134', '\x7fffffffffffffb280062f964a650c72'),
	(8065990463073367051, 0, '\x70313135', '\x'),
	(8065990463073367051, 1835009, '\x70313135', '\x7ffffffffffffff280062f964a650c73'),
	(8065990463073367051, 0, '\x70313136', '\x'),
	(8065990463073367051, 1835009, '\x70313136', '\x7fffffffffffffcd80062f964a650c74'),
	(8065990463073367051, 0, '\x70313137', '\x'),
	(8065990463073367051, 1835009, '\x70313137', '\x7fffffffffffffa880062f964a650c75'),
	(8065990463073367051, 0, '\x70313138', '\x'),
	(8065990463073367051, 1835009, '\x70313138', '\x7fffffffffffffe880062f964a650c76'),
	(8065990463073367051, 0, '\x70313139', '\x'),
	(8065990463073367051, 1835009, '\x70313139', '\x7fffffffffffffc380062f964a650c77'),
	(8065990463073367051, 0, '\x70313230', '\x'),
	(8065990463073367051, 1835009, '\x70313230', '\x7fffffffffffff9e80062f964a650c78'),
	(8065990463073367051, 0, '\x70313231', '\x'),
	(8065990463073367051, 1835009, '\x70313231', '\x7fffffffffffffde80062f964a650c79'),
	(8065990463073367051, 0, '\x70313232', '\x'),
	(8065990463073367051, 1835009, '\x70313232', '\x7fffffffffffffb980062f964a650c7a'),
	(8065990463073367051, 0, '\x70313233', '\x'),
	(8065990463073367051, 1835009, '\x70313233', '\x7ffffffffffffff980062f964a650c7b'),
	(8065990463073367051, 0, '\x70313234', '\x'),
	(8065990463073367051, 1835009, '\x70313234', '\x7fffffffffffffd480062f964a650c7c'),
	(8065990463073367051, 0, '\x70313235', '\x'),
	(8065990463073367051, 1835009, '\x70313235', '\x7fffffffffffffaf80062f964a650c7d'),
	(8065990463073367051, 0, '\x70313236', '\x'),
	(8065990463073367051, 1835009, '\x70313236', '\x7fffffffffffffef80062f964a650c7e'),
	(8065990463073367051, 0, '\x70313237', '\x'),
	(8065990463073367051, 1835009, '\x70313237', '\x7fffffffffffffca80062f964a650c7f'),
	(8065990463073367051, 0, '\x70313238', '\x'),
	(8065990463073367051, 1835009, '\x70313238', '\x7fffffffffffffa580062f964a650c80'),
	(8065990463073367051, 0, '\x70313239', '\x'),
	(8065990463073367051, 1835009, '\x70313239', '\x7fffffffffffffe580062f964a650c81'),
	(8065990463073367051, 0, '\x70313330', '\x'),
	(8065990463073367051, 1835009, '\x70313330', '\x7fffffffffffffc080062f964a650c82'),
	(8065990463073367051, 0, '\x70313331', '\x'),
	(8065990463073367051, 1835009, '\x70313331', '\x7fffffffffffff9b80062f964a650c83'),
	(8065990463073367051, 0, '\x70313332', '\x'),
	(8065990463073367051, 1835009, '\x70313332', '\x7fffffffffffffdb80062f964a650c84'),
	(8065990463073367051, 0, '\x70313333', '\x'),
	(8065990463073367051, 1835009, '\x70313333', '\x7fffffffffffffb680062f964a650c85'),
	(8065990463073367051, 0, '\x70313334', '\x'),
	(8065990463073367051, 1835009, '\x70313334', '\x7ffffffffffffff680062f964a650c86'),
	(8065990463073367051, 0, '\x70313335', '\x'),
	(8065990463073367051, 1835009, '\x70313335', '\x7fffffffffffffd180062f964a650c87'),
	(8065990463073367051, 0, '\x70313336', '\x'),
	(8065990463073367051, 1835009, '\x70313336', '\x7fffffffffffffac80062f964a650c88'),
	(8065990463073367051, 0, '\x70313337', '\x'),
	(8065990463073367051, 1835009, '\x70313337', '\x7fffffffffffffec80062f964a650c89'),
	(8065990463073367051, 0, '\x70313338', '\x'),
	(8065990463073367051, 1835009, '\x70313338', '\x7fffffffffffffc780062f964a650c8a'),
	(8065990463073367051, 0, '\x70313339', '\x'),
	(8065990463073367051, 1835009, '\x70313339', '\x7fffffffffffffa280062f964a650c8b'),
	(8065990463073367051, 0, '\x70313430', '\x'),
	(8065990463073367051, 1835009, '\x70313430', '\x7fffffffffffffe280062f964a650c8c'),
	(8065990463073367051, 0, '\x70313431', '\x'),
	(8065990463073367051, 1835009, '\x70313431', '\x7fffffffffffffbd80062f964a650c8d'),
	(8065990463073367051, 0, '\x70313432', '\x'),
	(8065990463073367051, 1835009, '\x70313432', '\x7ffffffffffffffd80062f964a650c8e'),
	(8065990463073367051, 0, '\x70313433', '\x'),
	(8065990463073367051, 1835009, '\x70313433', '\x7fffffffffffffd880062f964a650c8f'),
	(8065990463073367051, 0, '\x70313434', '\x'),
	(8065990463073367051, 1835009, '\x70313434', '\x7fffffffffffffb380062f964a650c90'),
	(8065990463073367051, 0, '\x70313435', '\x'),
	(8065990463073367051, 1835009, '\x70313435', '\x7ffffffffffffff380062f964a650c91'),
	(8065990463073367051, 0, '\x70313436', '\x'),
	(8065990463073367051, 1835009, '\x70313436', '\x7fffffffffffffce80062f964a650c92'),
	(8065990463073367051, 0, '\x70313437', '\x'),
	(8065990463073367051, 1835009, '\x70313437', '\x7fffffffffffffa980062f964a650c93'),
	(8065990463073367051, 0, '\x70313438', '\x'),
	(8065990463073367051, 1835009, '\x70313438', '\x7fffffffffffffe980062f964a650c94'),
	(8065990463073367051, 0, '\x70313439', '\x'),
	(8065990463073367051, 1835009, '\x70313439', '\x7fffffffffffffc480062f964a650c95'),
	(8065990463073367051, 0, '\x616e61', '\x'),
	(3031725881491896917, 0, '\x616e61', '\x'),
	(3031725881491896917, 2359297, '\x616e61', '\x7ffffffffffffffd800000000000180680062f964a650c00'),
	(3031725881491896917, 2359298, '\x616e61', '\x7ffffffffffffffd800000000000180680062f964a650c00'),
	(3031725881491896917, 0, '\x626f', '\x'),
	(3031725881491896917, 2359297, '\x626f', '\x7ffffffffffffffd800000000000176f80062f964a650c01'),
	(3031725881491896917, 2359298, '\x626f', '\x7ffffffffffffffd800000000000176f80062f964a650c01'),
	(3031725881491896917, 0, '\x6379', '\x'),
	(3031725881491896917, 2359297, '\x6379', '\x7ffffffffffffffd800000000000180680062f964a650c02'),
	(3031725881491896917, 2359298, '\x6379', '\x7ffffffffffffffd800000000000180680062f964a650c02'),
	(3768606975313795350, 0, '\x626f', '\x'),
	(3768606975313795350, 2555905, '\x626f', '\x800000000000256c80062f3c9aaf8000'),
	(3768606975313795350, 0, '\x616e61', '\x'),
	(3768606975313795350, 2555905, '\x616e61', '\x800000000000256c80062f50b886e00096c0c400c400cf00062f78f435a000c400c2'),
	(3768606975313795350, 0, '\x6379', '\x'),
	(3768606975313795350, 2555905, '\x6379', '\x7fffffffffffffff80062f964a650c00'),
	(-3499243857637681766, 0, '\x616e61', '\x'),
	(-3499243857637681766, 2818049, '\x616e61', '\xffffffffffffffff80062f964a650c00'),
	(3536294902896812898, 0, '\x696461', '\x95c0c400c0c40401024e4fc40c4318be592994300001024e4f'),
	(3536294902896812898, 2949121, '\x696461', '\x7fffffffffffffb480062f964a650c0196c4097b2272756e223a317dc40401024e4fc40c4318be592994300001024e4fc0c42980062f964a650c017fffffffffffffb980062f964a650c0000000000000000007b2272756e223a307dc2'),
	(3536294902896812898, 2949122, '\x696461', '\x7fffffffffffffb480062f964a650c0196c4097b2272756e223a317dc40401024e4fc40c4318be592994300001024e4fc0c42980062f964a650c017fffffffffffffb980062f964a650c0000000000000000007b2272756e223a307dc2'),
	(3536294902896812898, 0, '\x6a6f', '\x'),
	(8065990463073367051, 1835009, '\x616e61', '\x000000000000005c80062f9720f8b001'),
	(7378438839186884462, 7405569, '\x756d61', '\x7fffffffffffffff80062f964a650c0096c40b7b22766964656f223a317dc400c400c0c40100c2'),
	(3536294902896812898, 2949122, '\x6a6f', '\x7ffffffffffffff580062f964a650c2496c0c400c400c0c40100c2'),
	(3536294902896812898, 2949121, '\x6a6f', '\x7ffffffffffffff280062f964a650c2496c0c400c400c0c40100c2'),
	(3536294902896812898, 0, '\x6b696d', '\x'),
	(-4162952447579602627, 0, '\x6c6561', '\x98c0c400c0c40501036f6464c40d4318bd67c37bb00001036f6464c41100ff000000010a323032352d30332d303200c3'),
	(-4162952447579602627, 3670017, '\x6c6561', '\x7ffffffffffffffe80062f59f0deec0093c0c40c01036f64647f056c6f772d31c41c4318bd67c37bb00001036f6464c33fffffffffffff7f056c6f772d31'),
	(-4162952447579602627, 3670018, '\x6c6561', '\x7ffffffffffffffe80062f59f0deec0093c0c40501036f6464c40d4318bd67c37bb00001036f6464'),
	(-4162952447579602627, 3670019, '\x6c6561', '\x7ffffffffffffffe80062f59f0deec0093c0c40501036f6464c40d4318bd67c37bb00001036f6464'),
	(-4162952447579602627, 3670020, '\x6c6561', '\x7ffffffffffffffe80062f59f0deec0093c0c40501036f6464c40d4318bd67c37bb00001036f6464'),
	(-4162952447579602627, 0, '\x6d6178', '\x98c0c400c0c40601046576656ec40e4318bd67c37bb00001046576656ec41100ff000000010a323032352d30332d303200c3'),
	(-4162952447579602627, 3670017, '\x6d6178', '\x7ffffffffffffffd80062f59f0deec0193c0c40d01046576656e7f056c6f772d31c41d4318bd67c37bb00001046576656ec33fffffffffffff7f056c6f772d31'),
	(-4162952447579602627, 3670018, '\x6d6178', '\x7ffffffffffffffd80062f59f0deec0193c0c40601046576656ec40e4318bd67c37bb00001046576656e'),
	(-4162952447579602627, 3670019, '\x6d6178', '\x7ffffffffffffffd80062f59f0deec0193c0c40601046576656ec40e4318bd67c37bb00001046576656e'),
	(-4162952447579602627, 3670020, '\x6d6178', '\x7ffffffffffffffd80062f59f0deec0193c0c40601046576656ec40e4318bd67c37bb00001046576656e'),
	(-4162952447579602627, 0, '\x6e6564', '\x98c0c400c0c40501036f6464c40d4318be08b236b00001036f6464c41100ff000000010a323032352d30332d303400c3'),
	(-4162952447579602627, 3801089, '\x6e6564', '\x7ffffffffffffffe80062f822c8dac0093c0c40c01036f64647f056c6f772d31c41c4318be08b236b00001036f6464c33fffffffffffff7f056c6f772d31'),
	(-4162952447579602627, 3670020, '\x6e6564', '\x7ffffffffffffffe80062f822c8dac0093c0c40501036f6464c40d4318be08b236b00001036f6464'),
	(-4162952447579602627, 3801090, '\x6e6564', '\x7ffffffffffffffe80062f822c8dac0093c0c40501036f6464c40d4318be08b236b00001036f6464'),
	(-4162952447579602627, 3801091, '\x6e6564', '\x7ffffffffffffffe80062f822c8dac0093c0c40501036f6464c40d4318be08b236b00001036f6464'),
	(-4162952447579602627, 0, '\x6f7a', '\x98c0c400c0c40601046576656ec40e4318be08b236b00001046576656ec41100ff000000010a323032352d30332d303400c3'),
	(-4162952447579602627, 3801089, '\x6f7a', '\x7ffffffffffffffd80062f822c8dac0193c0c40d01046576656e7f056c6f772d31c41d4318be08b236b00001046576656ec33fffffffffffff7f056c6f772d31'),
	(-4162952447579602627, 3670020, '\x6f7a', '\x7ffffffffffffffd80062f822c8dac0193c0c40601046576656ec40e4318be08b236b00001046576656e'),
	(-4162952447579602627, 3801090, '\x6f7a', '\x7ffffffffffffffd80062f822c8dac0193c0c40601046576656ec40e4318be08b236b00001046576656e'),
	(-4162952447579602627, 3801091, '\x6f7a', '\x7ffffffffffffffd80062f822c8dac0193c0c40601046576656ec40e4318be08b236b00001046576656e'),
	(-4162952447579602627, 0, '\x706961', '\x98c0c400c0c40501036f6464c40d4318be592994300001036f6464c41100ff000000010a323032352d30332d303500c3'),
	(-4162952447579602627, 3932161, '\x706961', '\x7ffffffffffffffe80062f964a650c0093c0c40c01036f64647f056c6f772d31c41c4318be592994300001036f6464c33fffffffffffff7f056c6f772d31'),
	(-4162952447579602627, 3801090, '\x706961', '\x7ffffffffffffffe80062f964a650c0093c0c40501036f6464c40d4318be592994300001036f6464'),
	(-4162952447579602627, 3801091, '\x706961', '\x7ffffffffffffffe80062f964a650c0093c0c40501036f6464c40d4318be592994300001036f6464'),
	(-4162952447579602627, 3932162, '\x706961', '\x7ffffffffffffffe80062f964a650c0093c0c40501036f6464c40d4318be592994300001036f6464'),
	(-2989489551493307729, 3997697, '\x746961', '\x7fffffffffffffe680062f964a650c0096c0c40401024e4fc400c0c40100c2'),
	(-2989489551493307729, 0, '\x746961', '\x95c0c400c0c40401024e4fc4184318be592994300001024e4f4318be592994300001024e4f'),
	(7378438839186884462, 0, '\x766963', '\x98a3566963c403766963cf00062f964a650c00c400c400c40002c3'),
	(-2989489551493307729, 4063233, '\x746961', '\x7ffffffffffffff580062f964a650c0196c0c40401024e4fc400c0c40100c2'),
	(-2989489551493307729, 3997698, '\x746961', '\x7fffffffffffffd480062f964a650c0297c0c40401024e4fc40c4318be592994300001024e4fc0c400c2c41c0000030080062f964a650c0207000000000000000000000000000000'),
	(-2989489551493307729, 4128769, '\x746961', '\x7fffffffffffffed80062f964a650c0296c0c40401024e4fc400c0c40100c2'),
	(-2989489551493307729, 0, '\x75676f', '\x'),
	(-2989489551493307729, 4063233, '\x75676f', '\x7fffffffffffffe180062f964a650c0396c0c400c400c0c40100c2'),
	(-2989489551493307729, 3997698, '\x75676f', '\x7fffffffffffffe180062f964a650c0397c0c400c400c0c400c3c41c0100010080062f964a650c0302000000000000000000000000000000'),
	(-5401036827258668194, 0, '\x746961', '\x'),
	(-5401036827258668194, 4259841, '\x746961', '\x7ffffffffffffffe80062f964a650c00'),
	(-5401036827258668194, 4259842, '\x746961', '\x7fffffffffffff7c80062f964a650c0197c0c400c400c0c400c2c4350000020080062f964a650c00010000000000000000000000000000000180062f964a650c0102000000000000000000000000000000'),
	(-5401036827258668194, 4259843, '\x746961', '\x7fffffffffffff7d80062f964a650c01'),
	(6536734230102046235, 4325377, '\x616265', '\x7fffffffffffffd780062f822c8dac0096c0c4077f056c6f772d31c400c0c40100c2'),
	(6536734230102046235, 4325377, '\x63616c', '\x7fffffffffffffeb80062f822c8dac0396c0c4077f056c6f772d32c400c0c40100c2'),
	(6536734230102046235, 0, '\x626561', '\x98c0c400c0c400c400c41100ff000000020a323032352d30332d303401c3'),
	(6536734230102046235, 4325377, '\x626561', '\x7fffffffffffffe180062f822c8dac0296c0c4077f056c6f772d32c400c0c40100c3'),
	(7378438839186884462, 7405569, '\x766963', '\x7ffffffffffffffe80062f964a650c0196c0c400c400c0c40100c3'),
	(6536734230102046235, 0, '\x616265', '\x98c0c400c0c400c400c4110001000000010a323032352d30332d303400c3'),
	(6536734230102046235, 0, '\x63616c', '\x98c0c400c0c400c400c42200ff000000010a323032352d30332d303500ff000000020a323032352d30332d303400c3'),
	(6536734230102046235, 5505025, '\x63616c', '\x7ffffffffffffffe80062f964a650c0496c0c4077f056c6f772d31c400c0c40100c2'),
	(654014003866605123, 0, '\x646f74', '\x'),
	(654014003866605123, 5636097, '\x646f74', '\x7ffffffffffffffa80062f964a650c00'),
	(654014003866605123, 5636097, '\x646f742d6775657374', '\x7ffffffffffffff880062f964a650c01'),
	(654014003866605123, 0, '\x646f742d6775657374', '\x98c0c400c0c400c400c40004c2'),
	(7427666557931833422, 0, '\x656c69', '\x95c0c400c0c4050103726564c40d4318be59299430000103726564'),
	(7427666557931833422, 5963777, '\x656c69', '\x7ffffffffffffffa80062f964a650c0093c0c4050103726564c40d4318be59299430000103726564'),
	(7427666557931833422, 0, '\x7a6564', '\x95c0c400c0c4060104626c7565c41c4318be59299430000104626c75654318be59299430000104626c7565'),
	(7427666557931833422, 5963777, '\x7a6564', '\x7ffffffffffffffa80062f964a650c0093c0c4060104626c7565c40e4318be59299430000104626c7565'),
	(8354105393375475393, 0, '\x7175696e', '\x'),
	(8354105393375475393, 6881281, '\x7175696e', '\x7fffffffffffffff80062f822c8dac00'),
	(8354105393375475393, 0, '\x726165', '\x'),
	(8354105393375475393, 6881281, '\x726165', '\x7ffffffffffffffe80062f822c8dac01'),
	(8354105393375475393, 0, '\x736f6c', '\x98c0c400c0c400c400c40001c3'),
	(8354105393375475393, 6881281, '\x736f6c', '\x7ffffffffffffffd80062f822c8dac0296c0c400c400c0c400c3'),
	(7378438839186884462, 0, '\x756d61', '\x95a4c39c6d61c403756d61cf001fffffffffffffc400c400'),
	(7378438839186884462, 7405569, '\x776573', '\x7ffffffffffffffd80062f964a650c0296c0c400c400c0c40100c3'),
	(7378438839186884462, 0, '\x776573', '\x98a3576573c403776573cf00062f964a650c00c400c400c40003c3'),
	(8065990463073367051, 0, '\x6379', '\x'),
	(8065990463073367051, 1835009, '\x6379', '\x7ffffffffffffffa80062f9720f8b000'),
	(8065990463073367051, 0, '\x626f', '\x'),
	(8065990463073367051, 1835009, '\x626f', '\x800000000000000680062f9720f8b00293c4077b2261223a317dc400c400'),
	(4886907025296216982, 0, '\x6c6566746f766572', '\x'),
	(4886907025296216982, 8192001, '\x6c6566746f766572', '\x7ffffffffffffffe80062f9720f8b000'),
	(-5471005950998378743, 0, '\x6c6566746f766572', '\x'),
	(-5471005950998378743, 8257537, '\x6c6566746f766572', '\x7ffffffffffffffe80062f9720f8b000'),
	(-4423851751882600764, 0, '\x6c6566746f766572', '\x'),
	(-4423851751882600764, 8454145, '\x6c6566746f766572', '\x7ffffffffffffffe80062f9720f8b000'),
	(-6776309378433128178, 0, '\x7430', '\x'),
	(-6776309378433128178, 8585217, '\x7430', '\x7fffffffffffff9a80062f964a650c01'),
	(-6776309378433128178, 0, '\x7431', '\x'),
	(-6776309378433128178, 8585217, '\x7431', '\x7ffffffffffffffd80062f964a650c02'),
	(-6776309378433128178, 0, '\x7432', '\x'),
	(-6776309378433128178, 8585217, '\x7432', '\x7ffffffffffffffc80062f964a650c03');
INSERT INTO the_sample.rankboard_format VALUES
	(3);
INSERT INTO the_sample.teams VALUES
	(3670017, 1, '\x6f6464', '\x7fffffffffffffffffffffffffffffff0000000000000000'),
	(3670018, 1, '\x6f6464', '\x7fffffffffffffffffffffffffffffff0000000000000000'),
	(3670019, 1, '\x6f6464', '\x7fffffffffffffffffffffffffffffff0000000000000000'),
	(3670017, 1, '\x6576656e', '\x7ffffffffffffffffffffffffffffffe0000000000000000'),
	(3670018, 1, '\x6576656e', '\x7ffffffffffffffffffffffffffffffe0000000000000000'),
	(3670019, 1, '\x6576656e', '\x7ffffffffffffffffffffffffffffffe0000000000000000'),
	(3801089, 1, '\x6f6464', '\x7fffffffffffffffffffffffffffffff0000000000000000'),
	(3670020, 2, '\x6f6464', '\x7ffffffffffffffffffffffffffffffe0000000000000000'),
	(3801089, 1, '\x6576656e', '\x7ffffffffffffffffffffffffffffffe0000000000000000'),
	(3670020, 2, '\x6576656e', '\x7ffffffffffffffffffffffffffffffc0000000000000000'),
	(3801090, 1, '\x6576656e', '\x7ffffffffffffffffffffffffffffffe0000000000000000'),
	(3801091, 1, '\x6576656e', '\x7ffffffffffffffffffffffffffffffe0000000000000000'),
	(3932161, 1, '\x6f6464', '\x7fffffffffffffffffffffffffffffff0000000000000000'),
	(3801090, 2, '\x6f6464', '\x7ffffffffffffffffffffffffffffffe0000000000000000'),
	(3801091, 2, '\x6f6464', '\x7ffffffffffffffffffffffffffffffe0000000000000000'),
	(3932162, 1, '\x6f6464', '\x7fffffffffffffffffffffffffffffff0000000000000000'),
	(5963777, 1, '\x626c7565', '\x7ffffffffffffffffffffffffffffffb0000000000000000'),
	(5963777, 1, '\x726564', '\x7ffffffffffffffffffffffffffffffb0000000000000000');
SELECT pg_catalog.setval('the_sample.ids', 8716289, true);
ALTER TABLE ONLY the_sample.blocks
    ADD CONSTRAINT blocks_period_root_key UNIQUE (period, root);
ALTER TABLE ONLY the_sample.blocks
    ADD CONSTRAINT blocks_pkey PRIMARY KEY (id);
ALTER TABLE ONLY the_sample.board_rows
    ADD CONSTRAINT board_rows_pkey PRIMARY KEY (board, key);
ALTER TABLE ONLY the_sample.boards
    ADD CONSTRAINT boards_name_key UNIQUE (name);
ALTER TABLE ONLY the_sample.boards
    ADD CONSTRAINT boards_pkey PRIMARY KEY (id);
ALTER TABLE ONLY the_sample.cleanup
    ADD CONSTRAINT cleanup_pkey PRIMARY KEY (board, period);
ALTER TABLE ONLY the_sample.jobs
    ADD CONSTRAINT jobs_pkey PRIMARY KEY (incarnation, queue, board, task);
ALTER TABLE ONLY the_sample.periods
    ADD CONSTRAINT periods_board_name_key UNIQUE (board, name);
ALTER TABLE ONLY the_sample.periods
    ADD CONSTRAINT periods_pkey PRIMARY KEY (id);
ALTER TABLE ONLY the_sample.players
    ADD CONSTRAINT players_pkey PRIMARY KEY (board, player, period);
ALTER TABLE ONLY the_sample.teams
    ADD CONSTRAINT teams_pkey PRIMARY KEY (period, team);
CREATE INDEX cleanup_due ON the_sample.cleanup USING btree (due);
CREATE INDEX jobs_due ON the_sample.jobs USING btree (queue, due);
